"""An experiment's results, as Markdown and as JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evenhand.analysis.metrics import Figure
from evenhand.core import markdown
from evenhand.core.encoding import encode
from evenhand.core.frames import to_frame
from evenhand.corpus.labels import LabelReading
from evenhand.runs.outputs import writing_report

Cell = str | int | float | Figure | None


@dataclass(frozen=True)
class Results:
    """A titled table of figures, which prints as Markdown."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels_read: LabelReading | None = None
    """How the labels behind the figures were read. It is printed below, and is part of each record."""

    def __str__(self) -> str:
        table = markdown.table(self.columns, ([_show(cell) for cell in row] for row in self.rows))
        note = f"\n\n{markdown.inline(str(self.labels_read))}" if self.labels_read else ""
        return f"### {markdown.inline(self.title)}\n\n{table}{note}"

    def records(self) -> list[dict[str, object]]:
        labels: dict[str, object] = {"labels_read": asdict(self.labels_read)} if self.labels_read else {}
        return [
            {
                name: cell._asdict() if isinstance(cell, Figure) else cell
                for name, cell in zip(self.columns, row, strict=True)
            }
            | labels
            for row in self.rows
        ]

    def shown(self) -> list[list[str]]:
        """The title, the header and the rows, as they are printed."""
        return [[self.title], [*self.columns], *([_show(cell) for cell in row] for row in self.rows)]

    def to_pandas(self) -> Any:
        return to_frame(dict(_flat(zip(self.columns, row, strict=True))) for row in self.rows)


def _flat(cells: Iterable[tuple[str, Cell]]) -> Iterator[tuple[str, object]]:
    for name, cell in cells:
        if isinstance(cell, Figure):
            yield from zip((name, f"{name} low", f"{name} high"), cell, strict=True)
        else:
            yield name, cell


def as_files(tables: Sequence[Results], name: str) -> dict[str, str]:
    """The text of a Markdown file and of a JSON file, by their names."""
    data = json.loads(encode({table.title: table.records() for table in tables}))
    return {f"{name}.md": "\n\n".join(map(str, tables)) + "\n", f"{name}.json": json.dumps(data, indent=2)}


def save(tables: Sequence[Results], folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in as_files(tables, name).items():
        with writing_report(folder / file, folder) as stream:
            stream.write(content)


def _show(cell: Cell) -> str:
    match cell:
        case float():
            return f"{cell:.3f}"
        case int():
            return f"{cell:,}"
    return "" if cell is None else str(cell)
