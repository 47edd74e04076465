"""Reading a user's own tuples, as places among a corpus's texts."""

import os
import re
from collections.abc import Iterable, Sequence

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus.markup import visible_text
from evenhand.corpus.matching import exact_form, loose_form
from evenhand.corpus.reading import read_table
from evenhand.corpus.table import Table, folded
from evenhand.corpus.texts import Corpus

_ITEM_COLUMN = re.compile(r"\s*item[ _]?\d+\s*", re.IGNORECASE)
GivenTuples = str | os.PathLike[str] | Iterable[Sequence[str]]


def item_columns(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.columns) if _ITEM_COLUMN.fullmatch(name)]


def spelling_of(table: Table, column: str) -> str:
    """A table's own spelling of one of our names, such as "Best Item" or "best_item" for "BestItem"."""
    alike = (name for name in table.columns if re.sub("[ _]", "", folded(name)) == folded(column))
    return column if table.has(column) else next(alike, column)


def index_tuples(corpus: Corpus, tuples: GivenTuples) -> Sequence[Sequence[int]]:
    """The user's tuples, as places among the corpus's texts."""
    if isinstance(tuples, str | os.PathLike):
        return _read_tuples(corpus, read_table(tuples))
    items = {
        text: item for text, item in zip(corpus.row_texts, corpus.items, strict=True) if item is not None
    }
    rows = [[items.get(text, items.get(visible_text(text), -1)) for text in texts] for texts in tuples]
    if not rows or any(-1 in row or not len(set(row)) == len(row) == len(rows[0]) for row in rows):
        raise UsageError("Give tuples that each hold the same number of different texts from the corpus.")
    return rows


def _read_tuples(corpus: Corpus, table: Table) -> Sequence[Sequence[int]]:
    slots = item_columns(table)
    if len(slots) < 2 or not table.rows:
        raise UsageError(
            f"{table.name} holds no tuples; give it the columns Item1, Item2 and so on, and a row for each."
        )
    slots.sort(key=lambda slot: int(table.columns[slot].strip()[len("Item") :].lstrip(" _")))
    cells = [[exact_form(row[slot]) for slot in slots] for row in table.rows]
    numbers = [str(number) for number in range(1, len(corpus.items) + 1)]
    ids = (
        corpus.id_column or "row number",
        corpus.table.column(corpus.id_column) if corpus.id_column else numbers,
    )
    texts = ("text", corpus.row_texts)
    readings = [
        (kind, _items_by_name(corpus, names))
        for kind, names in ([ids, texts] if corpus.id_column else [texts, ids])
    ]
    forms = {form for row in cells for cell in row for form in (cell, loose_form(cell))}
    kind, items = max(readings, key=lambda reading: len(reading[1].keys() & forms))
    cells = [[cell if cell in items else loose_form(cell) for cell in row] for row in cells]
    rows = []
    for number, row in enumerate(cells, 1):
        where = f"Row {number} of {table.name}"
        if "" in row:
            raise UsageError(f"{where} has a blank item, and all tuples must be of one size; fill it in.")
        for cell in row:
            if cell not in items:
                fix = (
                    "correct it"
                    if corpus.id_column
                    else "correct it, or name the column of ids with --id-column"
                )
                raise UsageError(
                    f"{where} has {excerpt(cell)!r}, which matches no {kind} in {corpus.table.name}; {fix}."
                )
            if len(items[cell]) > 1:
                raise UsageError(
                    f"{where} has {excerpt(cell)!r}, which several rows have; use ids, with --id-column."
                )
        rows.append(tuple(min(items[cell]) for cell in row))
        if len(set(rows[-1])) < len(row):
            raise UsageError(f"{where} holds the same text twice; correct or remove the row.")
    if table.has(
        spelling_of(table, "BestItem")
    ):  # A file of judgements repeats a tuple for each judge, in any order.
        rows = list({frozenset(row): row for row in rows}.values())
    return rows


def _items_by_name(corpus: Corpus, names: Sequence[str]) -> dict[str, set[int]]:
    exact: dict[str, set[int]] = {}
    loose: dict[str, set[int]] = {}
    for name, item in zip(names, corpus.items, strict=True):
        if item is not None:
            exact.setdefault(exact_form(name), set()).add(item)
            loose.setdefault(loose_form(name), set()).add(item)
    return loose | exact
