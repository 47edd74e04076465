"""A table, and the distinct texts in it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt, well_formed
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.reading import read_table
from evenhand.corpus.table import Table


@dataclass(frozen=True, slots=True)
class Corpus:
    """Identical texts are one item, so that they are rated once and every row gets the result."""

    table: Table
    text_column: str
    id_column: str | None
    texts: list[str] = field(repr=False)
    """Distinct and not blank, in the order first seen."""
    items: list[int | None] = field(repr=False)
    """For each row, the index of its text, or None if it has none."""
    ids: list[str] = field(repr=False)
    """For each text, the id of its first row, or else that row's number from 1."""

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] | Iterable[str],
        *,
        text_column: str | None = None,
        id_column: str | None = None,
    ) -> "Corpus":
        """Read the file at a path, or take the texts themselves."""
        table = read_table(source) if isinstance(source, str | os.PathLike) else _table_of(source)
        return cls.of(table, text_column, id_column)

    @classmethod
    def of(cls, table: Table, text_column: str | None, id_column: str | None) -> "Corpus":
        column = table.index(find_text_column(table) if text_column is None else text_column)

        seen: dict[str, int] = {}
        items = [
            seen.setdefault(row[column], len(seen)) if row[column].strip() else None for row in table.rows
        ]
        return cls(table, table.columns[column], id_column, list(seen), items, _ids(table, items, id_column))


def _table_of(texts: Iterable[object]) -> Table:
    # Iterating over a data frame or a mapping gives its column names, which would pass for texts.
    if hasattr(texts, "columns") or isinstance(texts, dict):
        raise UsageError('The corpus is a whole table: pass its column of texts, such as frame["text"].')
    rows = []
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise UsageError(f'Text {number} is {excerpt(repr(text))}: pass strings, with "" for a blank.')
        rows.append([well_formed(text)])
    return Table(["text"], rows, "the list of texts")


def _ids(table: Table, items: list[int | None], column: str | None) -> list[str]:
    labels = [str(row + 1) for row in range(len(items))] if column is None else table.column(column)
    ids: dict[int, str] = {}
    owners: dict[str, int] = {}
    for number, (label, item) in enumerate(zip(labels, items, strict=True), 1):
        if item is None:
            continue
        if not label.strip():
            raise UsageError(
                f"Row {number} of {table.name} has a blank {column!r}: fill it in, or drop --id-column."
            )
        if owners.setdefault(label.strip(), item) != item:
            raise UsageError(
                f"Row {number} of {table.name} gives the id {excerpt(label)!r} to a second text: "
                "make the ids unique, or drop --id-column."
            )
        ids.setdefault(item, label)
    return list(ids.values())
