"""Where a run's files go."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from evenhand.core.logs import get_logger
from evenhand.corpus import Format
from evenhand.corpus.reading import Source, name_of

if TYPE_CHECKING:
    from evenhand.protocols.engine import Engine

OUTPUTS = {
    "annotate": ("scores.csv", "judgements.csv", "report.json", "documents.csv"),
    "review": ("reviewed_scores.csv",),
    "explain": ("explanations.jsonl", "top_words.csv"),
    "augment": ("augmented.csv",),
    "debias": ("debiased.csv",),
    "predict": ("predictions.csv",),
}


def run_folder(source: Source, out: str | os.PathLike[str] | None) -> Path:
    """`out`, or else a folder under `runs` that is named after the input file."""
    return Path(out or Path("runs", Path(name_of(source)).stem))


def set_aside(folder: Path, run: str, names: Sequence[str]) -> None:
    """Move another run's files to `earlier/`, out of this one's way."""
    shelf = folder / "earlier" / run
    copies = [
        Path(name).with_suffix(f".{format}").name
        for name in names
        for format in get_args(Format)
        if name.endswith(".csv")
    ]
    if present := [name for name in {*names, *copies} if (folder / name).exists()]:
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
