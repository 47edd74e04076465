"""A run's scored rows, sorted into groups and clusters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.analysis.comparison.inference import Ints
from evenhand.analysis.comparison.scores import Scores
from evenhand.core.errors import UsageError
from evenhand.corpus.table import folded, listed

FEWEST = 5
"""The fewest independent texts that give a group an interval."""
_MOST_GROUPS = 50
_MISSING = {"", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Groups:
    items: dict[str, Ints]
    """For each group, the text of each of its rows."""
    clusters: dict[str, Ints]
    """Likewise, a number that a row shares with those that it is not independent of."""
    cluster_column: str | None
    notes: list[str]

    @classmethod
    def of(cls, study: Scores, by: str, cluster_column: str | None) -> Self:
        table, scores = study.corpus.table, study.values
        if cluster_column is None and "split" in study.run.settings:
            cluster_column = "source_row"
        if cluster_column is not None and table.index(cluster_column) == table.index(by):
            raise UsageError(
                f"Each group would be one cluster; give --group-column a column other than {by!r}."
            )
        items = np.array([-1 if item is None else item for item in study.corpus.items])
        names, places = _numbered(table.column(by))
        if len(names) > _MOST_GROUPS:
            raise UsageError(f"The column {by!r} has over {_MOST_GROUPS} values; give --by one with fewer.")
        clusters = items
        if cluster_column is not None:
            shared = _numbered(table.column(cluster_column))[1]
            clusters = np.where(shared < 0, items, len(scores) + shared)
        scored = (items >= 0) & ~np.isnan(scores[items])
        rows = {
            name: np.flatnonzero(scored & (places == place))
            for place, name in sorted(enumerate(names), key=lambda pair: folded(pair[1]))
        }
        small = [name for name in rows if len(np.unique(clusters[rows[name]])) < FEWEST]
        if len(rows) - len(small) < 2:
            raise UsageError(
                f"The column {by!r} does not have two groups with {FEWEST} independent scored texts each; "
                "score more texts, or give --by another column."
            )
        left_out = {"with no score": (items >= 0) & ~scored, f"with no value of {by}": scored & (places < 0)}
        notes = [f"Rows {why} are left out: {mask.sum():,}." for why, mask in left_out.items() if mask.any()]
        if small:
            notes.append(f"Groups with fewer than {FEWEST} independent texts are left out: {listed(small)}.")
        kept = {name: rows[name] for name in rows if name not in small}
        return cls(
            {n: items[at] for n, at in kept.items()},
            {n: clusters[at] for n, at in kept.items()},
            cluster_column,
            notes,
        )


def _numbered(cells: Sequence[str]) -> tuple[list[str], Ints]:
    """The values, whatever their case or padding, in their commonest spelling; and each cell's, or -1."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        if folded(cell) not in _MISSING and cell.strip() != "NA":
            spellings.setdefault(folded(cell), cell.strip())
    numbers = {key: number for number, key in enumerate(spellings)}
    return list(spellings.values()), np.array([numbers.get(folded(cell), -1) for cell in cells], np.int64)
