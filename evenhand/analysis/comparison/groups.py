"""A run's scored rows, sorted into groups and clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.analysis.comparison.inference import Ints
from evenhand.analysis.scores import Scores
from evenhand.core.errors import UsageError
from evenhand.corpus.table import folded, group_names, listed

MIN_CLUSTERS = 5
"""The fewest independent texts that give a group an interval."""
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

    @classmethod
    def of(cls, study: Scores, by: str, cluster_column: str | None) -> Self:
        table, scores = study.corpus.table, study.values
        if within := study.run.settings.get("within"):
            raise UsageError(
                f"This run's scores compare only within each value of {within!r}, so its groups share no "
                "scale; annotate without --within to compare them."
            )
        if cluster_column is None and "split" in study.run.settings:
            cluster_column = "source_row"
        if cluster_column is not None and table.index(cluster_column) == table.index(by):
            raise UsageError(
                f"Each group would be one cluster; give --group-column a column other than {by!r}."
            )
        items = np.array([-1 if item is None else item for item in study.corpus.items])
        names, places = _numbered(table.column(by))
        if len(names) > _MAX_GROUPS:
            raise UsageError(f"The column {by!r} has over {_MAX_GROUPS} values; give --by one with fewer.")
        clusters = items
        if cluster_column is not None:
            shared = _numbered(table.column(cluster_column))[1]
            clusters = np.where(shared < 0, items, len(scores) + shared)
        scored = (items >= 0) & ~np.isnan(scores[items])
        # A repeated text has one score and one label, and is sampled as one, so it counts once in a group.
        is_first = np.zeros(len(items), bool)
        is_first[np.unique(items * (len(names) + 1) + places, return_index=True)[1]] = True
        rows = {
            name: np.flatnonzero(scored & is_first & (places == place))
            for place, name in sorted(enumerate(names), key=lambda pair: folded(pair[1]))
        }
        small = [name for name in rows if len(np.unique(clusters[rows[name]])) < MIN_CLUSTERS]
        if len(rows) - len(small) < 2:
            raise UsageError(
                f"The column {by!r} does not have two groups with {MIN_CLUSTERS} independent scored "
                "texts each; score more texts, or give --by another column."
            )
        left_out = {
            "with no score": (items >= 0) & ~scored,
            f"with no value of {by}": scored & (places < 0),
            "that repeat a text of their group": scored & (places >= 0) & ~is_first,
        }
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
        )


def _numbered(cells: Sequence[str]) -> tuple[list[str], Ints]:
    """The values, whatever their case or padding, in their commonest spelling; and each cell's, or -1."""
    names = group_names(cells)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, names)))}
    return list(numbers), np.array([numbers.get(name, -1) for name in names], np.int64)
