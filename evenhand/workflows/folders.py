"""Where a run's files go."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from evenhand.core.logs import get_logger

if TYPE_CHECKING:
    from evenhand.protocols.engine import Engine

OUTPUTS = {
    "annotate": ("scores.csv", "judgements.csv", "report.json"),
    "review": ("reviewed_scores.csv",),
    "explain": ("explanations.jsonl", "top_words.csv"),
    "augment": ("augmented.csv",),
    "debias": ("debiased.csv",),
}


def run_folder(source: object, out: str | os.PathLike[str] | None) -> Path:
    """`out`, or else a folder under `runs` that is named after the input file."""
    return Path(out or Path("runs", Path(source).stem if isinstance(source, str | os.PathLike) else "texts"))


def set_aside(folder: Path, run: str, names: Iterable[str]) -> None:
    """Move another run's files to `earlier/`, out of this one's way."""
    shelf = folder / "earlier" / run
    if present := [name for name in names if (folder / name).exists()]:
        shelf.mkdir(parents=True, exist_ok=True)
        for name in present:
            (folder / name).replace(shelf / name)
        get_logger().warning(
            f"The results of a run with another corpus or other settings were moved to {shelf}."
        )


def make_way_for(engine: "Engine", workflow: str) -> None:
    """Set aside a workflow's files, if the last run to write them was not this one."""
    last = engine.transcript.shared(f"conclusion {workflow}")
    if last and last.run != engine.run_id and last.run.isalnum():
        set_aside(engine.folder, last.run, OUTPUTS[workflow])
