"""Where a run's files go."""

import os
from pathlib import Path


def run_folder(source: object, out: str | os.PathLike[str] | None) -> Path:
    """`out`, or else a folder under `runs` that is named after the input file."""
    return Path(out or Path("runs", Path(source).stem if isinstance(source, str | os.PathLike) else "texts"))
