"""What a comparison returns, as tables, as JSON and as a plot."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis.metrics import Figure
from evenhand.analysis.tables import Cell, Results
from evenhand.core.frames import to_frame
from evenhand.core.markdown import inline
from evenhand.core.text import excerpt, printable
from evenhand.corpus.labels import LabelReading

_TITLES = {
    "mean_score": "Mean score",
    "panel": "Panel alone",
    "labels": "Labels alone",
    "corrected": "Corrected",
}
_COLOURS = {"panel": "#8a8a8a", "labels": "#b8402a", "corrected": "#2b62a8"}
_ENDS = ("estimate", "low", "high")


@dataclass(frozen=True)
class Line:
    """The estimates for one group, or for the difference between two."""

    names: Mapping[str, str | int]
    """Its `group` with the numbers of `texts` and of those `labelled`, or its `first` and `second` groups."""
    figures: Mapping[str, Figure | None]
    """`mean_score`, `panel`, and with gold, `labels` and `corrected`."""


@dataclass(frozen=True)
class Comparison:
    """Groups of texts, and the differences between them, with 95% intervals."""

    by: str
    measure: str
    """What the headline figures estimate."""
    headline: str
    """Which of each line's figures is the one to report."""
    groups: list[Line]
    differences: list[Line]
    notes: list[str]
    files: list[Path] = field(default_factory=list)
    labels_read: LabelReading | None = None
    """How the gold file was read."""

    def to_json(self) -> dict[str, Any]:
        """Each entry's `estimate`, `low` and `high` are its headline's, or null if its labels will not do."""

        def entry(line: Line) -> dict[str, Any]:
            figures = {
                name: each and dict(zip(_ENDS, each, strict=True)) for name, each in line.figures.items()
            }
            return {**line.names, **(figures[self.headline] or dict.fromkeys(_ENDS)), **figures}

        lines = {"groups": list(map(entry, self.groups)), "differences": list(map(entry, self.differences))}
        about = {"by": self.by, "measure": self.measure, "method": self.headline}
        labels_read = asdict(self.labels_read) if self.labels_read else None
        return {**about, "labels_read": labels_read, **lines, "notes": self.notes}

    def to_pandas(self, *, differences: bool = False) -> Any:
        """A row for each group, or each difference, and each method."""
        return to_frame(
            {**line.names, "method": method, **dict(zip(_ENDS, figure or (None,) * 3, strict=True))}
            for line in (self.differences if differences else self.groups)
            for method, figure in line.figures.items()
        )

    def tables(self) -> list[Results]:
        """:meta private:"""

        def table(title: str, lines: list[Line]) -> Results:
            columns = [*map(str.capitalize, lines[0].names), *map(_TITLES.__getitem__, lines[0].figures)]
            rows: list[list[Cell]] = [[*line.names.values(), *line.figures.values()] for line in lines]
            return Results(title, columns, rows)

        return [
            table(f"{self.measure}, by {self.by}", self.groups),
            table("First less second", self.differences),
        ]

    def __str__(self) -> str:
        wrote = [f"Wrote {', '.join(map(str, self.files))}"] if self.files else []
        return "\n\n".join([*map(str, self.tables()), *map(inline, self.notes), *wrote])


def plot(comparison: Comparison) -> str:
    """Each group's estimates and intervals on one axis, as SVG."""
    headline, lines = comparison.headline, comparison.groups
    methods = [name for name in _COLOURS if name in lines[0].figures] or [headline]
    ends = [end for line in lines for method in methods for end in line.figures[method] or ()]
    low, high, step = min([*ends, 0.0]), max([*ends, 0.0]), 16 + 12 * len(methods)
    bottom = 36 + step * len(lines)

    def x(value: float) -> str:
        return f"{150 + 360 * (value - low) / (high - low or 1):.1f}"

    def text(at: str | int, y: float, words: str, style: str = "") -> str:
        return f'<text x="{at}" y="{y}" {style}>{escape(printable(words))}</text>'

    def parts() -> Iterator[str]:
        for tick in np.linspace(low, high, 5):
            yield f'<path d="M{x(tick)} 30V{bottom}" stroke="#ddd"/>'
            yield text(x(tick), bottom + 16, f"{tick:.2f}")
        for row, line in enumerate(lines):
            yield text(
                140, 38 + step * (row + 0.5), excerpt(str(line.names["group"]), 20), 'text-anchor="end"'
            )
        for place, method in enumerate(methods):
            colour = _COLOURS.get(method, _COLOURS["panel"])
            yield text(210 + 120 * place, 18, _TITLES[method], f'fill="{colour}" font-weight="bold"')
            for row, line in enumerate(lines):
                if figure := line.figures[method]:
                    y = 48 + step * row + 12 * place
                    yield f'<path d="M{x(figure.low)} {y}H{x(figure.high)}" stroke="{colour}"/>'
                    yield f'<circle cx="{x(figure.value)}" cy="{y}" r="4" fill="{colour}"/>'
        yield text(330, bottom + 36, f"{comparison.measure}, with 95% intervals")

    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 {bottom + 46}" {font}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts(), "</svg>\n"])
