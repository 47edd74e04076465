"""Reading a user's own tuples, as places among a corpus's texts."""

import os
import re
from collections.abc import Iterable, Sequence

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus.reading import read_table
from evenhand.corpus.table import Table
from evenhand.corpus.texts import Corpus

_ITEM_COLUMN = re.compile(r"\s*item\d+\s*", re.IGNORECASE)
GivenTuples = str | os.PathLike[str] | Iterable[Sequence[str]]


def item_columns(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.columns) if _ITEM_COLUMN.fullmatch(name)]


def index_tuples(corpus: Corpus, tuples: GivenTuples) -> Sequence[Sequence[int]]:
    """The user's tuples, as places among the corpus's texts."""
    if isinstance(tuples, str | os.PathLike):
        return _read_tuples(corpus, read_table(tuples))
    items = {
        text: item for text, item in zip(corpus.row_texts, corpus.items, strict=True) if item is not None
    }
    rows = [[items.get(text, -1) for text in texts] for texts in tuples]
    if not rows or any(-1 in row or not len(set(row)) == len(row) == len(rows[0]) for row in rows):
        raise UsageError("Give tuples that each hold the same number of different texts from the corpus.")
    return rows


def _read_tuples(corpus: Corpus, table: Table) -> Sequence[Sequence[int]]:
    slots = item_columns(table)
    if len(slots) < 2 or not table.rows:
        raise UsageError(
            f"{table.name} holds no tuples; give it the columns Item1, Item2 and so on, and a row for each."
        )
    slots.sort(key=lambda slot: int(table.columns[slot].strip()[len("Item") :]))
    cells = [[" ".join(row[slot].split()) for slot in slots] for row in table.rows]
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
    kind, items = max(readings, key=lambda reading: sum(cell in reading[1] for row in cells for cell in row))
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
                    f"{where} has {excerpt(cell)!r}, which is no {kind} in {corpus.table.name}; {fix}."
                )
            if len(items[cell]) > 1:
                raise UsageError(
                    f"{where} has {excerpt(cell)!r}, which several rows have; use ids, with --id-column."
                )
        rows.append(tuple(min(items[cell]) for cell in row))
        if len(set(rows[-1])) < len(row):
            raise UsageError(f"{where} holds the same text twice; correct or remove the row.")
    if table.has("BestItem"):  # A file of judgements repeats a tuple for each judge, in any order.
        rows = list({frozenset(row): row for row in rows}.values())
    return rows


def _items_by_name(corpus: Corpus, names: Sequence[str]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for name, item in zip(names, corpus.items, strict=True):
        if item is not None:
            found.setdefault(" ".join(name.split()), set()).add(item)
    return found
