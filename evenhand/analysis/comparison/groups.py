"""A run's scored rows, sorted into groups and clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evenhand.analysis.comparison.controls import numbered, read_control
from evenhand.analysis.comparison.dates import read_dates
from evenhand.analysis.comparison.inference import Ints
from evenhand.analysis.comparison.regression import Control
from evenhand.analysis.scores import Scores
from evenhand.core.errors import UsageError
from evenhand.corpus.table import folded, listed

MIN_CLUSTERS = 5
"""The fewest independent texts that give a group an interval."""
MIN_LABELS = 10
"""The fewest independent labels that correct a group."""
_MAX_GROUPS = 50


@dataclass(frozen=True)
class Groups:
    """The groups that a column makes of a run's scored texts."""

    items: dict[str, Ints]
    """For each group, its distinct texts."""
    clusters: dict[str, Ints]
    """Likewise, a number that a text shares with those that it is not independent of."""
    cluster_column: str | None
    notes: list[str]
    by: str | None
    """None if all the texts are one group."""
    rows: dict[str, Ints]
    """Where each of `items` is in the run's input, and so in `controls` and `dates`."""
    controls: list[Control]
    dates: Control | None

    def has_enough(self, name: str, is_known: NDArray[np.bool_]) -> bool:
        """Whether these of a group's texts are all of them, or enough to stand for them."""
        return bool(is_known.all()) or len(np.unique(self.clusters[name][is_known])) >= MIN_LABELS

    @classmethod
    def of(
        cls,
        study: Scores,
        by: str | None,
        cluster_column: str | None,
        controls: Sequence[str] = (),
        trend: str | None = None,
    ) -> Self:
        table, scores = study.corpus.table, study.values
        if within := study.run.settings.get("within"):
            raise UsageError(
                f"This run's scores compare only within each value of {within!r}, so its groups share no "
                "scale; annotate without --within to compare them."
            )
        if cluster_column is None and "split" in study.run.settings:
            cluster_column = "source_row"
        if by is not None and cluster_column is not None and table.index(cluster_column) == table.index(by):
            raise UsageError(
                f"Each group would be one cluster; give --group-column a column other than {by!r}."
            )
        items = np.array([-1 if item is None else item for item in study.corpus.items])
        names, places = numbered(["All texts"] * len(items) if by is None else table.column(by))
        if len(names) > _MAX_GROUPS:
            raise UsageError(f"The column {by!r} has over {_MAX_GROUPS} values; give --by one with fewer.")
        clusters = items
        if cluster_column is not None:
            shared = numbered(table.column(cluster_column))[1]
            clusters = np.where(shared < 0, items, len(scores) + shared)
        scored = (items >= 0) & ~np.isnan(scores[items])
        fixed = [read_control(table, name) for name in {table.index(c): c for c in controls}.values()]
        dates = None if trend is None else Control(trend, read_dates(table.column(trend), trend), False)
        left_out = {"with no score": (items >= 0) & ~scored, f"with no value of {by}": scored & (places < 0)}
        usable = scored & (places >= 0)
        gaps: list[str] = []
        for column in [*fixed, *([dates] if dates else [])]:
            blank = usable & np.isnan(column.values)
            if blank.any():
                left_out[f"with no value of {column.name}"] = blank
                usable, gaps = usable & ~blank, [*gaps, column.name]
        # A repeated text has one score and one label, and is sampled as one, so it counts once in a group.
        is_first, keys = np.zeros(len(items), bool), (items * (len(names) + 1) + places)[usable]
        is_first[np.flatnonzero(usable)[np.unique(keys, return_index=True)[1]]] = True
        left_out["that repeat a text of their group"] = usable & ~is_first
        rows = {
            name: np.flatnonzero(is_first & (places == place))
            for place, name in sorted(enumerate(names), key=lambda pair: folded(pair[1]))
        }
        small = [name for name in rows if len(np.unique(clusters[rows[name]])) < MIN_CLUSTERS]
        with_values = f" with a value of {listed(gaps)}" if gaps else ""
        if by is None and small:
            raise UsageError(
                f"A trend needs {MIN_CLUSTERS} independent scored texts{with_values}; score more texts."
            )
        if by is not None and len(rows) - len(small) < 2:
            raise UsageError(
                f"The column {by!r} does not have two groups with {MIN_CLUSTERS} independent scored "
                f"texts each{with_values}; score more texts, or give --by another column."
            )
        notes = [f"Rows {why} are left out: {mask.sum():,}." for why, mask in left_out.items() if mask.any()]
        if small:
            notes.append(
                f"Groups with fewer than {MIN_CLUSTERS} independent texts are left out: {listed(small)}."
            )
        kept = {name: rows[name] for name in rows if name not in small}
        return cls(
            {n: items[at] for n, at in kept.items()},
            {n: clusters[at] for n, at in kept.items()},
            cluster_column,
            notes,
            by,
            kept,
            fixed,
            dates,
        )
