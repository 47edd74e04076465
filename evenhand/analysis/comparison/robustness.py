"""Whether the gaps between groups hold under each referee, or in each of several runs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.analysis.comparison.lines import Line
from evenhand.analysis.metrics import Figure
from evenhand.analysis.svg import text, ticks
from evenhand.analysis.tables import Cell, Results
from evenhand.core.frames import to_frame
from evenhand.core.markdown import inline
from evenhand.core.text import excerpt
from evenhand.corpus.table import folded

_TITLES = {"mean_score": "Mean score", "panel": "Panel alone", "corrected": "Corrected"}
_ENDS = ("estimate", "low", "high")
_MAX_SAID, _MAX_PLOTTED = 3, 12
Gap = tuple[str, ...]
"""The names of a difference: any class, and then its first and second groups."""


class Variant(NamedTuple):
    """The gaps under one referee, or in one run."""

    name: str
    texts: int
    """How many it scored."""
    differences: list[Line]
    counts: bool = True
    """False if it saw too few of the texts to have a say in whether the gaps hold."""


@dataclass(frozen=True)
class Robustness:
    """The gaps between groups under each referee, or in each run."""

    by: str
    unit: str
    """Either "referee" or "run"."""
    methods: list[str]
    """The figures that are shown: the uncorrected one and then, with people's labels, "corrected"."""
    variants: list[Variant]
    notes: list[str]
    files: list[Path] = field(default_factory=list)

    def gaps(self) -> dict[Gap, list[tuple[Variant, Line | None]]]:
        """For each gap, every variant's estimate of it. Groups match whatever their case."""
        spelled: dict[Gap, Gap] = {}
        found: list[dict[Gap, Line]] = [{} for _ in self.variants]
        for own, variant in zip(found, self.variants, strict=True):
            for line in variant.differences:
                names = tuple(map(str, line.names.values()))
                own[spelled.setdefault(tuple(map(folded, names)), names)] = line
        return {
            gap: [(variant, own.get(gap)) for variant, own in zip(self.variants, found, strict=True)]
            for gap in spelled.values()
        }

    def verdict(self, method: str) -> str:
        """A sentence on whether each gap's sign and significance hold, by one method."""
        figures = {
            gap: [line.figures.get(method) if line else None for variant, line in rows if variant.counts]
            for gap, rows in self.gaps().items()
        }
        known = {gap: [each for each in own if each] for gap, own in figures.items()}
        known = {gap: own for gap, own in known.items() if len(own) > 1}
        how = "With people's labels" if method == "corrected" else "Without correction"
        if not known:
            return f"{how}, fewer than two {self.unit}s give a gap, so it cannot be told whether one holds."
        said = sorted(known, key=lambda gap: _holds(known[gap]))[:_MAX_SAID]
        clauses = "; ".join(f"{_title(gap)} {_describe(known[gap], self.unit)}" for gap in said)
        held = sum(map(_holds, known.values()))
        if len(known) == 1:
            summary = f"the finding {'holds' if held else 'does not hold'} for every {self.unit}"
        else:
            summary = f"the finding holds for every {self.unit} in {held} of the {len(known)} gaps"
        return f"{how}, {summary}: {clauses}."

    @property
    def lead(self) -> str:
        """Whether the gaps hold, after correction if there are labels."""
        return self.verdict(self.methods[-1])

    def all_notes(self) -> list[str]:
        """:meta private:"""
        if len(self.methods) == 1:
            return self.notes
        shared = f"Every {self.unit} is corrected by the same labels, so their agreement is no replication."
        return [self.verdict(self.methods[0]), shared, *self.notes]

    def table(self) -> Results:
        """:meta private:"""
        rows: list[list[Cell]] = [
            [
                _title(gap),
                each.name,
                each.texts,
                *(line.figures.get(m) if line else None for m in self.methods),
            ]
            for gap, own in self.gaps().items()
            for each, line in own
        ]
        columns = ["Gap", self.unit.capitalize(), "Texts", *map(_TITLES.__getitem__, self.methods)]
        return Results(f"Gaps by {self.by}, for each {self.unit}", columns, rows)

    def to_json(self) -> dict[str, Any]:
        """Each entry of `differences` names its referee or run, and has the last method's figures on top."""

        def entry(variant: Variant, line: Line) -> dict[str, Any]:
            figures = {method: _ends(line.figures.get(method)) for method in self.methods}
            about = {self.unit: variant.name, "texts": variant.texts, "counts": variant.counts}
            return {**about, **line.names, **(figures[self.methods[-1]] or dict.fromkeys(_ENDS)), **figures}

        return {
            "by": self.by,
            "lead": self.lead,
            "method": self.methods[-1],
            "differences": [entry(each, line) for each in self.variants for line in each.differences],
            "notes": self.all_notes(),
        }

    def to_pandas(self) -> Any:
        """A row for each referee or run, each gap and each method."""
        return to_frame(
            {
                self.unit: each.name,
                **line.names,
                "method": method,
                **(_ends(line.figures.get(method)) or dict.fromkeys(_ENDS)),
            }
            for each in self.variants
            for line in each.differences
            for method in self.methods
        )

    def __str__(self) -> str:
        wrote = [f"Wrote {', '.join(map(str, self.files))}"] if self.files else []
        return "\n\n".join([inline(self.lead), str(self.table()), *map(inline, self.all_notes()), *wrote])


def _ends(figure: Figure | None) -> Mapping[str, float] | None:
    return figure and dict(zip(_ENDS, figure, strict=True))


def _title(gap: Gap) -> str:
    *kind, first, second = map(excerpt, gap)
    return f"{first} less {second}{''.join(f' in {name}' for name in kind)}"


def _side(figure: Figure) -> int:
    """1 or -1 for a gap that is significantly above or below 0, and otherwise 0."""
    return (figure.low > 0) - (figure.high < 0)


def _holds(figures: Sequence[Figure]) -> bool:
    return len(set(map(_side, figures))) == 1


def _describe(figures: Sequence[Figure], unit: str) -> str:
    words = {1: "significantly above 0", -1: "significantly below 0", 0: "not significant"}
    sides, signs = Counter(map(_side, figures)), {np.sign(figure.value) for figure in figures}
    if len(sides) == 1:
        every = "both" if len(figures) == 2 else f"all {len(figures)}"
        counts = f"{words[_side(figures[0])]} for {every} {unit}s"
    else:
        counts = " and ".join(f"{words[side]} for {sides[side]}" for side in words if sides[side])
    if 0 not in sides:
        return f"is {counts}"
    return f"is {counts}, and {'changes' if {1, -1} <= signs else 'keeps'} its sign"


def plot_robustness(found: Robustness) -> str:
    """Each gap's estimates and intervals, a row for each referee or run, as SVG."""
    gaps = dict(list(found.gaps().items())[:_MAX_PLOTTED])
    lines = [line for own in gaps.values() for _, line in own if line]
    ends = [0.0, *(end for line in lines for m in found.methods for end in line.figures.get(m) or ())]
    low, high, step = min(ends), max(ends), 10 + 8 * len(found.methods)
    block = 24 + step * len(found.variants)
    bottom, colours = 30 + block * len(gaps), dict(zip(found.methods, ("#8a8a8a", "#2b62a8"), strict=False))

    def x(value: float) -> str:
        return f"{150 + 360 * (value - low) / (high - low or 1):.1f}"

    def parts() -> Iterator[str]:
        for tick, label in ticks(low, high).items():
            yield f'<path d="M{x(tick)} 30V{bottom}" stroke="#eee"/>'
            yield text(x(tick), bottom + 16, label)
        yield f'<path d="M{x(0)} 30V{bottom}" stroke="#b8402a" stroke-dasharray="4"/>'
        for place, method in enumerate(found.methods):
            yield text(270 + 120 * place, 18, _TITLES[method], f'fill="{colours[method]}" font-weight="bold"')
        for number, (gap, own) in enumerate(gaps.items()):
            top = 30 + block * number
            yield text(10, top + 14, excerpt(_title(gap), 70), 'text-anchor="start" font-weight="bold"')
            for row, (variant, line) in enumerate(own):
                yield text(140, top + 24 + step * (row + 0.5), excerpt(variant.name, 20), 'text-anchor="end"')
                for place, (method, colour) in enumerate(colours.items()):
                    if figure := line and line.figures.get(method):
                        y = top + 29 + step * row + 8 * place
                        yield f'<path d="M{x(figure.low)} {y}H{x(figure.high)}" stroke="{colour}"/>'
                        yield f'<circle cx="{x(figure.value)}" cy="{y}" r="3" fill="{colour}"/>'
        some = f"The first {len(gaps)} gaps" if len(gaps) < len(found.gaps()) else "Gaps"
        yield text(330, bottom + 36, f"{some}, with 95% intervals. The dashed line is 0.")

    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 {bottom + 46}" {font}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts(), "</svg>\n"])
