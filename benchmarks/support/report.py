"""Tables go to stdout and progress to stderr, so that the tables can be redirected."""

import sys
from collections.abc import Iterable, Sequence

Target = tuple[str, str, str, bool]
"""What was measured, the figure, the bound on it, and whether that holds."""


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def print_targets(targets: Iterable[Target]) -> None:
    rows = ((*cells, "yes" if met else "**no**") for *cells, met in targets)
    print_table(["What", "Measured", "Target", "Met"], rows)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
