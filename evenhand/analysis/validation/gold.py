"""People's labels, matched to a run's texts."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis.metrics import Values
from evenhand.analysis.validation.draws import chances_of_label, recorded_draws
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table
from evenhand.corpus.coders import CODER, WHO, coder_names
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.label_studio import has_annotation_rows
from evenhand.corpus.labels import (
    LabelReading,
    Scale,
    find_label_column,
    is_mostly_yes_no,
    label_columns_in,
    plain,
    read_labels_or_ratings,
)
from evenhand.corpus.matching import exact_form, loose_form
from evenhand.corpus.table import folded, listed

_NUMBERED_CODER = re.compile(r"coder(?:[_ ]?\d+|[_ ][a-z])")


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
    by_coder: dict[str, Values] = field(default_factory=dict)
    """Each coder's label for each of `items`, or NaN."""

    @property
    def weighting(self) -> list[str]:
        """A sentence that says how the labels are weighted, if they are."""
        sentence = "Each labelled text is weighted by the inverse of its chance of having been drawn."
        return [] if self.probabilities is None else [sentence]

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
        record = {"items": self.items, "values": values, "unmatched": self.unmatched, "reading": reading}
        if self.probabilities is not None:
            record["probabilities"] = self.probabilities.tolist()
        if len(self.by_coder) > 1:
            record["coders"] = list(self.by_coder)
            record["by_coder"] = [
                [
                    [item, label]
                    for item, label in zip(self.items, own.tolist(), strict=True)
                    if not np.isnan(label)
                ]
                for own in self.by_coder.values()
            ]
        return record


def read_gold(
    table: Table,
    corpus: Corpus,
    label_columns: Sequence[str],
    text_column: str | None,
    scale: Scale | None,
    *,
    folder: str | os.PathLike[str],
) -> Gold:
    """Rows are matched by text, whatever its spacing or HTML. Rows that repeat a text are further coders.

    `folder` is the run's. Its record says whether the texts were drawn with unequal probabilities.
    """
    columns, reading = read_labels_or_ratings(table, label_columns or find_label_columns(table), scale)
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
    are_copies = not has_annotation_rows(table) and all(
        len(set(own)) == 1 and len(own) <= repeats[item] for item, own in rows.items()
    )
    found = [own[0] if are_copies else sum(own, ()) for own in rows.values()]
    width = max(map(len, found))
    labels = np.array([[*given, *[np.nan] * (width - len(given))] for given in found])
    is_labelled = np.isin(np.arange(len(corpus.texts)), list(rows))
    chances = chances_of_label(list(recorded_draws(Path(folder), corpus)), is_labelled)
    probabilities = None if chances is None else chances[list(rows)]
    by_coder = _by_coder(list(rows), items, columns, list(coder_names(table, reading.columns)))
    return Gold(list(rows), labels, items, unmatched, reading, probabilities, by_coder)


def _by_coder(
    labelled: list[int],
    items: list[int | None],
    columns: Sequence[Sequence[float | None]],
    names: list[list[str]],
) -> dict[str, Values]:
    """Each coder's labels of the texts in `labelled`. Of one coder's labels of a text, the last counts."""
    given: dict[str, dict[int, float]] = {}
    for column, coders in zip(columns, names, strict=True):
        for item, label, coder in zip(items, column, coders, strict=True):
            if item is not None and label is not None:
                given.setdefault(coder, {})[item] = label
    return {
        name: np.array([given[name].get(item, np.nan) for item in labelled], float) for name in sorted(given)
    }


def find_label_columns(table: Table) -> list[str]:
    """The coders' columns, or else the one of labels, when there is no doubt about them."""
    if has_annotation_rows(table):
        return [find_label_column(table)]
    named = [name for name in table.columns if folded(name).startswith(CODER) and folded(name) not in WHO]
    if not (named or label_columns_in(table)):
        named = [name for name in table.columns if _NUMBERED_CODER.fullmatch(folded(name))]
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
    are_people = not numbered and all(is_mostly_yes_no(table, name) for name in coders)
    if others or not (numbered == coders or are_people):
        raise UsageError(
            f"Cannot tell which of {listed([*coders, *others])} in {table.name} hold labels; "
            "name each that does with --label-column."
        )
    return coders


def _is_panels(table: Table, column: str) -> bool:
    return folded(column) == "is_biased" and table.has("bias_score")


def _match(table: Table, corpus: Corpus, text_column: str | None) -> list[int | None]:
    """The run's item for each row of a table, or None where there is not exactly one."""
    theirs, ours = _keys(table, corpus, text_column)
    beside = [name for name in corpus.beside if table.has(name)]

    def match(form: Callable[[str], str]) -> list[int | None]:
        def keys(source: Table, column: str) -> Iterator[tuple[str, ...]]:
            return zip(*(map(form, source.column(name)) for name in [column, *beside]), strict=True)

        places: dict[tuple[str, ...], int | None] = {}
        # By row, since an extension's anchors are among its texts but are not its data.
        for key, item in zip(keys(corpus.table, ours), corpus.items, strict=True):
            if item is not None:
                places[key] = None if corpus.beside and places.get(key, item) != item else item
        return list(map(places.get, keys(table, theirs)))

    items = match(exact_form)
    if None not in items:
        return items
    return [seen if item is None else item for item, seen in zip(items, match(loose_form), strict=True)]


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
