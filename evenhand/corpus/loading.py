"""A user's file as a corpus that is fit to work on: its HTML read as text, and its texts checked."""

import os
from dataclasses import replace

from evenhand.corpus.columns import unused_name
from evenhand.corpus.files import File, Unit
from evenhand.corpus.limits import check_length
from evenhand.corpus.markup import visible_text
from evenhand.corpus.prose import check_texts
from evenhand.corpus.reading import Source
from evenhand.corpus.table import Table, folded
from evenhand.corpus.texts import Corpus


def load_corpus(
    source: Source,
    text_column: str | None,
    id_column: str | None = None,
    *,
    as_is: bool = False,
    keeps_html: bool = False,
) -> Corpus:
    """Read a corpus, and refuse it if its texts do not look like texts.

    Args:
        as_is: Take each line or cell exactly as it is, and check only its length.
        keeps_html: Leave HTML in the texts, for a caller that splits them or writes them back.
    """
    source = with_unit(source, "lines") if as_is else source
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    table = corpus.table if as_is else without_html(corpus.table, corpus.text_column)
    seen = corpus if table is corpus.table else Corpus.of(table, corpus.text_column, id_column)
    if not (isinstance(source, File) and source.unit == "documents"):
        check_lengths(seen)
    if not as_is:
        column = f" (column {corpus.text_column!r})" if len(corpus.table.columns) > 1 else ""
        check_texts(seen.texts, table.name + column)
    return corpus if keeps_html else seen


def check_lengths(corpus: Corpus) -> None:
    for number, text in enumerate(corpus.row_texts, 1):
        check_length(text, number, corpus.table.name)


def with_unit(source: Source, unit: Unit) -> Source:
    """A file that is told what it holds. Any other source stays as it is."""
    if isinstance(source, File):
        return replace(source, unit=unit)
    return File(source, unit=unit) if isinstance(source, str | os.PathLike) else source


def without_html(table: Table, column: str) -> Table:
    """The table with a column as a reader sees it. If it has HTML, its source moves to `<name>_html`."""
    place, cells = table.index(column), table.column(column)
    seen = list(map(visible_text, cells))
    if seen == cells:
        return table
    name = unused_name(f"{table.columns[place].strip()}_html", set(map(folded, table.columns)))
    rows = [
        [*row[:place], text, *row[place + 1 :], row[place]]
        for row, text in zip(table.rows, seen, strict=True)
    ]
    return replace(table, columns=[*table.columns, name], rows=rows)


def html_of(corpus: Corpus, text: str) -> list[str]:
    """The cells from which `without_html` made a text. Empty if the corpus had no HTML."""
    prefix, table = f"{corpus.text_column.strip()}_html", corpus.table
    places = [place for place, name in enumerate(table.columns) if name.startswith(prefix)]
    if not places:
        return []
    cells = (row[places[-1]] for row, own in zip(table.rows, corpus.row_texts, strict=True) if own == text)
    return [cell for cell in cells if visible_text(cell) == text]
