"""People's labels, matched to a run's texts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evenhand.analysis.metrics import Values
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.labels import find_label_column, read_labels
from evenhand.corpus.table import folded

CODER = "coder_"
_WHO = ("coder_id", "coder_name")
"""These say whose row it is, and hold no labels."""


@dataclass(frozen=True)
class Gold:
    items: list[int]
    """The run's texts that have a label."""
    labels: Values
    """A row for each, a column for each coder, and NaN for a blank."""
    groups: list[str]
    unmatched: int
    """Labelled rows whose text the run does not have."""

    @property
    def is_binary(self) -> bool:
        return bool(np.isin(self.labels[~np.isnan(self.labels)], (0, 1)).all())

    def by_item(self, count: int) -> Values:
        """Each text's mean rating or its coders' majority, in which a tie is a half. NaN if it has none."""
        values, means = np.full(count, np.nan), np.nanmean(self.labels, axis=1)
        values[self.items] = (np.sign(means - 0.5) + 1) / 2 if self.is_binary else means
        return values


def read_gold(
    table: Table, corpus: Corpus, label_columns: Sequence[str], text_column: str | None, by: str | None
) -> Gold:
    """Rows are matched by text, whatever its spacing. Rows that repeat a text count as further coders."""
    names = (
        label_columns
        or [name for name in table.columns if folded(name).startswith(CODER) and folded(name) not in _WHO]
        or [find_label_column(table)]
    )
    if not label_columns and folded(names[0]) == "is_biased" and table.has("bias_score"):
        raise UsageError(f"is_biased in {table.name} is the panel's own; name people's with --label-column.")
    items = _match(table, corpus, text_column)
    found: dict[int, list[float]] = {}
    unmatched = 0
    for item, *cells in zip(items, *(_ratings(table, name) for name in names), strict=True):
        if (given := [float(cell) for cell in cells if cell is not None]) and item is not None:
            found.setdefault(item, []).extend(given)
        unmatched += bool(given) and item is None
    if not found:
        problem = (
            "none of its labelled texts is in the run; check the file and --text-column"
            if unmatched
            else "it has no label yet; fill some in"
        )
        raise UsageError(f"{table.name} cannot be used: {problem}.")
    width = max(map(len, found.values()))
    labels = np.array([[*given, *[np.nan] * (width - len(given))] for given in found.values()])
    source, owners = (table, items) if by and table.has(by) else (corpus.table, corpus.items)
    groups = dict(zip(owners[::-1], source.column(by)[::-1], strict=True)) if by else {}
    return Gold(list(found), labels, [groups.get(item, "").strip() for item in found], unmatched)


def _match(table: Table, corpus: Corpus, text_column: str | None) -> list[int | None]:
    """The run's item for each row of a table, or None where there is not exactly one."""
    theirs, ours = _keys(table, corpus, text_column)
    beside = [name for name in corpus.beside if table.has(name)]

    def keys(source: Table, column: str) -> Iterator[str]:
        return (
            " ".join(" \0 ".join(cells).split())
            for cells in zip(*map(source.column, [column, *beside]), strict=True)
        )

    places: dict[str, int | None] = {}
    # By row, since an extension's anchors are among its texts but are not its data.
    for key, item in zip(keys(corpus.table, ours), corpus.items, strict=True):
        if item is not None:
            places[key] = None if corpus.beside and places.get(key, item) != item else item
    return list(map(places.get, keys(table, theirs)))


def _keys(table: Table, corpus: Corpus, text_column: str | None) -> tuple[str, str]:
    """The columns to match on, theirs and the run's: the texts or, failing those, the ids."""
    if text_column is not None or table.has(corpus.text_column):
        return text_column or corpus.text_column, corpus.text_column
    try:
        return find_text_column(table), corpus.text_column
    except UsageError as error:
        if corpus.id_column and table.has(corpus.id_column):
            return corpus.id_column, corpus.id_column
        raise UsageError(f"{error} Ids will do only in the column that was the run's --id-column.") from None


def _ratings(table: Table, column: str) -> Sequence[float | None]:
    """Numbers on any scale, where NA is R's blank, or yes and no."""
    with suppress(ValueError):
        numbers = [None if cell.strip() in ("", "NA") else float(cell) for cell in table.labels_in(column)]
        if all(number is None or math.isfinite(number) for number in numbers):
            return numbers
    return read_labels(table, column)
