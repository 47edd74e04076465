"""People's labels, matched to a run's texts."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis.metrics import Values
from evenhand.analysis.validation.draws import chances_of_label, recorded_draws
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.labels import (
    LabelReading,
    Scale,
    find_label_column,
    label_columns_in,
    meaning_of,
    plain,
    read_labels_or_ratings,
)
from evenhand.corpus.table import folded, listed

CODER = "coder_"
_NUMBERED_CODER = re.compile(rf"{CODER}(\d+|[a-z])")
_WHO = ("coder_id", "coder_name")
"""These say whose row it is, and hold no labels."""


@dataclass(frozen=True)
class Gold:
    items: list[int]
    """The run's texts that have a label."""
    labels: Values
    """A row for each, a column for each coder, and NaN for a blank."""
    row_items: list[int | None]
    """For each row of the file, the run's text."""
    unmatched: int
    """Labelled rows whose text the run does not have."""
    reading: LabelReading
    probabilities: Values | None = None
    """For each of `items`, its chance of having been drawn and labelled. None for a simple random sample."""

    @property
    def weights(self) -> Values:
        """For each of `items`, how many of the run's texts it stands for, scaled to a mean of 1."""
        inverse = np.ones(len(self.items)) if self.probabilities is None else 1 / self.probabilities
        return np.asarray(inverse / inverse.mean())

    @property
    def is_binary(self) -> bool:
        return self.reading.kind == "yes/no"

    def by_item(self, count: int) -> Values:
        """Each text's mean rating or its coders' majority, in which a tie is a half. NaN if it has none."""
        values, means = np.full(count, np.nan), np.nanmean(self.labels, axis=1)
        values[self.items] = (np.sign(means - 0.5) + 1) / 2 if self.is_binary else means
        return values

    def for_record(self) -> dict[str, Any]:
        """The labels as a finding keeps them. An item is a place among the run's distinct texts."""
        values = [[label for label in row if not np.isnan(label)] for row in self.labels.tolist()]
        reading = asdict(self.reading)
        return {"items": self.items, "values": values, "unmatched": self.unmatched, "reading": reading}


def read_gold(
    table: Table,
    corpus: Corpus,
    label_columns: Sequence[str],
    text_column: str | None,
    scale: Scale | None,
    *,
    folder: str | os.PathLike[str],
) -> Gold:
    """Rows are matched by text, whatever its spacing. Rows that repeat a text count as further coders.

    `folder` is the run's. Its record says whether the texts were drawn with unequal probabilities.
    """
    columns, reading = read_labels_or_ratings(table, label_columns or _find_columns(table), scale)
    items = _match(table, corpus, text_column)
    rows: dict[int, list[tuple[float, ...]]] = {}
    unmatched = 0
    for item, *cells in zip(items, *columns, strict=True):
        given = tuple(float(cell) for cell in cells if cell is not None)
        if given and item is not None:
            rows.setdefault(item, []).append(given)
        unmatched += bool(given) and item is None
    if not rows:
        problem = (
            "none of its labelled texts is in the run; check the file and --text-column"
            if unmatched
            else "it has no label yet; fill some in"
        )
        raise UsageError(f"{table.name} cannot be used: {problem}.")
    # Rows that repeat only where the corpus does, and never differ, are copies and not further coders.
    repeats = Counter(corpus.items)
    are_copies = all(len(set(own)) == 1 and len(own) <= repeats[item] for item, own in rows.items())
    found = [own[0] if are_copies else sum(own, ()) for own in rows.values()]
    width = max(map(len, found))
    labels = np.array([[*given, *[np.nan] * (width - len(given))] for given in found])
    is_labelled = np.isin(np.arange(len(corpus.texts)), list(rows))
    chances = chances_of_label(list(recorded_draws(Path(folder), corpus)), is_labelled)
    probabilities = None if chances is None else chances[list(rows)]
    return Gold(list(rows), labels, items, unmatched, reading, probabilities)


def _find_columns(table: Table) -> list[str]:
    """The coders' columns, or else the one of labels, when there is no doubt about them."""
    named = [name for name in table.columns if folded(name).startswith(CODER) and folded(name) not in _WHO]
    coders = [name for name in named if any(map(plain, table.column(name)))]
    others = [name for name in label_columns_in(table) if not _is_panels(table, name)]
    if not coders:
        name = named[0] if named and not others else find_label_column(table)
        if _is_panels(table, name):
            raise UsageError(f"{name} in {table.name} is the panel's own; name people's with --label-column.")
        return [name]
    others = [name for name in others if any(map(plain, table.column(name)))]
    numbered = [name for name in coders if _NUMBERED_CODER.fullmatch(folded(name))]
    # A word after coder_ may be a person's name, or something about the coding, such as its minutes.
    are_people = not numbered and all(_is_mostly_yes_no(table, name) for name in coders)
    if others or not (numbered == coders or are_people):
        raise UsageError(
            f"Cannot tell which of {listed([*coders, *others])} in {table.name} hold labels; "
            "name each that does with --label-column."
        )
    return coders


def _is_panels(table: Table, column: str) -> bool:
    return folded(column) == "is_biased" and table.has("bias_score")


def _is_mostly_yes_no(table: Table, column: str) -> bool:
    given = list(filter(plain, table.labels_in(column)))
    return sum(meaning_of(cell) is not None for cell in given) >= 0.8 * len(given)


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
