"""What a comparison returns, as tables, as JSON and as a plot."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.analysis.comparison.lines import Line as Line
from evenhand.analysis.comparison.robustness import Robustness
from evenhand.analysis.metrics import Figure
from evenhand.analysis.svg import text, ticks
from evenhand.analysis.tables import Cell, Results
from evenhand.core.frames import to_frame
from evenhand.core.markdown import inline
from evenhand.core.text import excerpt
from evenhand.corpus.labels import LabelReading

_TITLES = {
    "mean_score": "Mean score",
    "panel": "Panel alone",
    "labels": "Labels alone",
    "corrected": "Corrected",
}
_COLOURS = {"panel": "#8a8a8a", "labels": "#b8402a", "corrected": "#2b62a8"}
_ENDS = ("estimate", "low", "high")


class Course(NamedTuple):
    """What the plot of a trend shows of one group. Time is in days since 1970."""

    span: tuple[float, float]
    centre: tuple[float, float]
    slope: Figure
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Trend:
    """How each group changes over the dates in a column."""

    column: str
    unit: str
    """The slopes are for one "year", "month" or "day"."""
    slopes: list[Line]
    courses: Mapping[str, Course]


@dataclass(frozen=True)
class Comparison:
    """Groups of texts, and the differences between them, with 95% intervals."""

    by: str | None
    """None for a trend over all the texts."""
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
    controls: list[str] = field(default_factory=list)
    """The columns that `differences` and `trend` hold fixed. `groups` does not."""
    trend: Trend | None = None
    lead: str = ""
    """The result in one sentence."""
    column: str | None = None
    """What was compared, if it was not an annotation's scores."""
    referees: Robustness | None = None
    """The differences under each referee."""

    @property
    def fixed(self) -> str:
        """:meta private:"""
        return f"with {' and '.join(self.controls)} held fixed" if self.controls else ""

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
        trend = self.trend and {
            "column": self.trend.column,
            "per": self.trend.unit,
            "slopes": list(map(entry, self.trend.slopes)),
        }
        more = {"lead": self.lead, "controls": self.controls, "trend": trend}
        parts = {"column": self.column, "referees": self.referees and self.referees.to_json()}
        return {**about, **more, **parts, "labels_read": labels_read, **lines, "notes": self.notes}

    def to_pandas(self, *, differences: bool = False, trend: bool = False) -> Any:
        """A row for each group, or each difference, or each slope of the trend, and each method."""
        slopes = self.trend.slopes if self.trend else []
        return to_frame(
            {**line.names, "method": method, **dict(zip(_ENDS, figure or (None,) * 3, strict=True))}
            for line in (slopes if trend else self.differences if differences else self.groups)
            for method, figure in line.figures.items()
        )

    def tables(self) -> list[Results]:
        """:meta private:"""

        def table(title: str, lines: list[Line]) -> Results:
            columns = [*map(str.capitalize, lines[0].names), *map(_TITLES.__getitem__, lines[0].figures)]
            rows: list[list[Cell]] = [[*line.names.values(), *line.figures.values()] for line in lines]
            return Results(title, columns, rows)

        fixed = f", {self.fixed}" if self.controls else ""
        tables = [table(f"{self.measure}, by {self.by}" if self.by else self.measure, self.groups)]
        if self.differences:
            tables.append(table(f"First less second{fixed}", self.differences))
        if self.trend:
            tables.append(table(f"Change in a {self.trend.unit}{fixed}", self.trend.slopes))
        return tables

    def __str__(self) -> str:
        wrote = [f"Wrote {', '.join(map(str, self.files))}"] if self.files else []
        each = [str(self.referees)] if self.referees else []
        return "\n\n".join(
            [inline(self.lead), *map(str, self.tables()), *map(inline, self.notes), *wrote, *each]
        )


def plot(comparison: Comparison) -> str:
    """Each group's estimates and intervals on one axis or, with controls, each difference's, as SVG."""
    headline, lines = (
        comparison.headline,
        comparison.differences if comparison.controls else comparison.groups,
    )
    caption = f"Gaps {comparison.fixed}" if comparison.controls else comparison.measure
    methods = [name for name in _COLOURS if name in lines[0].figures] or [headline]
    ends = [end for line in lines for method in methods for end in line.figures[method] or ()]
    low, high, step = min([*ends, 0.0]), max([*ends, 0.0]), 16 + 12 * len(methods)
    bottom = 36 + step * len(lines)

    def x(value: float) -> str:
        return f"{150 + 360 * (value - low) / (high - low or 1):.1f}"

    def parts() -> Iterator[str]:
        for tick, label in ticks(low, high).items():
            yield f'<path d="M{x(tick)} 30V{bottom}" stroke="#ddd"/>'
            yield text(x(tick), bottom + 16, label)
        for row, line in enumerate(lines):
            names = [str(line.names[key]) for key in ("group", "first", "second") if key in line.names]
            if "class" in line.names:
                names[0] = f"{excerpt(str(line.names['class']), 10)}: {names[0]}"
            for place, name in enumerate(names):
                y = 38 + step * (row + 0.5) + 13 * (place - (len(names) - 1) / 2)
                yield text(140, y, excerpt(f"less {name}" if place else name, 20), 'text-anchor="end"')
        for place, method in enumerate(methods):
            colour = _COLOURS.get(method, _COLOURS["panel"])
            yield text(210 + 120 * place, 18, _TITLES[method], f'fill="{colour}" font-weight="bold"')
            for row, line in enumerate(lines):
                if figure := line.figures[method]:
                    y = 48 + step * row + 12 * place
                    yield f'<path d="M{x(figure.low)} {y}H{x(figure.high)}" stroke="{colour}"/>'
                    yield f'<circle cx="{x(figure.value)}" cy="{y}" r="4" fill="{colour}"/>'
        yield text(330, bottom + 36, f"{caption}, with 95% intervals")

    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 {bottom + 46}" {font}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts(), "</svg>\n"])
