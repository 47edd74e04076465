"""A table, and the distinct texts in it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from random import Random

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.headers import has_text_column_name, is_prose
from evenhand.corpus.reading import Source, read_table
from evenhand.corpus.table import Table


@dataclass(frozen=True, slots=True)
class Corpus:
    """A table and its distinct texts. Identical texts are rated once, and every row gets the result."""

    table: Table
    text_column: str
    id_column: str | None
    texts: list[str] = field(repr=False)
    """Distinct and not blank, in the order first seen."""
    items: list[int | None] = field(repr=False)
    """For each row, the index of its text, or None if it has none."""
    ids: list[str] = field(repr=False)
    """For each text, the id of its first row, or else that row's number from 1."""
    beside: tuple[str, ...] = ()
    """Columns that tell equal texts apart. Each of `texts` is then written as "text [column: value]"."""

    @classmethod
    def load(
        cls,
        source: Source,
        *,
        text_column: str | None = None,
        id_column: str | None = None,
    ) -> "Corpus":
        table, has_header_row = read_table(source), getattr(source, "header_row", None) is not None
        if text_column is None and not (has_header_row or has_text_column_name(table.columns)):
            _refuse_sentence_as_header(
                [name for name in table.columns if name.rstrip().endswith((".", "!"))], table
            )
        corpus = cls.of(table, text_column, id_column)
        if text_column is None and not has_header_row:
            _refuse_sentence_as_header([corpus.text_column], table)
        may_be_misread = (
            isinstance(source, str | os.PathLike) and not has_header_row and len(table.columns) > 1
        )
        if (
            may_be_misread
            and not has_text_column_name([corpus.text_column])
            and has_text_column_name(corpus.row_texts[:1])
        ):
            raise UsageError(
                f"The first row of {table.name} has the text {corpus.row_texts[0]!r}, so it may be the "
                "header itself: say which row is, with --header-row."
            )
        return corpus

    @classmethod
    def of(
        cls, table: Table, text_column: str | None, id_column: str | None, beside: Iterable[str | None] = ()
    ) -> "Corpus":
        column = table.index(find_text_column(table) if text_column is None else text_column)
        names = tuple(dict.fromkeys(table.columns[table.index(name)] for name in beside if name is not None))
        nested = table.nested.intersection([table.columns[column], *names])
        if nested:
            raise UsageError(
                f"The column {min(nested)!r} of {table.name} is nested: it holds lists or objects. "
                f"Give the keys that lead to the texts, as in --json-path '{min(nested)}'."
            )
        texts = [row[column] for row in table.rows]
        for name in names:
            values = map(str.strip, table.column(name))
            texts = [
                f"{t} [{name}: {v}]" if t.strip() and v else t for t, v in zip(texts, values, strict=True)
            ]
        seen: dict[str, int] = {}
        items = [seen.setdefault(text, len(seen)) if text.strip() else None for text in texts]
        return cls(
            table, table.columns[column], id_column, list(seen), items, _ids(table, items, id_column), names
        )

    def by_item(self, column: str) -> list[str]:
        """Each text's value in a column, from its first row."""
        values = dict(zip(self.items[::-1], self.table.column(column)[::-1], strict=True))
        return [values.get(item, "") for item in range(len(self.texts))]

    @property
    def row_texts(self) -> list[str]:
        return self.table.column(self.text_column)

    def sample(self, size: int, seed: int) -> tuple["Corpus", list[int]]:
        """Some rows that have text, in their order, and their places. A larger sample includes a smaller."""
        places = [place for place, item in enumerate(self.items) if item is not None]
        Random(seed).shuffle(places)
        places = sorted(places[:size])
        rows = [self.table.rows[place] for place in places]
        table = replace(self.table, rows=rows, name=f"the sample of {self.table.name}")
        return Corpus.of(table, self.text_column, self.id_column), places

    def joined_by(self, others: Mapping[str, str]) -> "Corpus":
        """A copy of the corpus with further texts, each with its id, that belong to no row."""
        own = set(self.texts)
        added = {text: id for text, id in others.items() if text not in own}
        return replace(self, texts=[*self.texts, *added], ids=[*self.ids, *added.values()])


def _refuse_sentence_as_header(names: Iterable[str], table: Table) -> None:
    if sentence := next(filter(is_prose, names), None):
        raise UsageError(
            f"{table.name} seems to have no header, since its first row has {excerpt(sentence)!r}: pass "
            "--header-row none, and the columns are named 1, 2 and so on. If that is a column's name, "
            "pass it as --text-column."
        )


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
