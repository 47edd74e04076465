"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.files import File
from evenhand.corpus.grids import Record, table_of_grid
from evenhand.corpus.headers import count_filled, find_delimiter, find_header, first_rows
from evenhand.corpus.table import Table
from evenhand.corpus.writing import unescape_formula

_LONGEST_FIELD = 2**31 - 1
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t"}
_LINE_BREAK = re.compile(r"\r\n?|\n")
_SINGLE_CELL = re.compile(r'(?:"(?P<quoted>(?:[^"]++|"")*+)"|(?P<bare>[^\r\n]*))(?:\r\n?|\n|\Z)')


def read_delimited(text: str, file: File, name: str) -> Table:
    csv.field_size_limit(_LONGEST_FIELD)
    delimiter = _DELIMITER_NAMES.get(file.delimiter or "", file.delimiter) or find_delimiter(
        text, file.header_row
    )
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n'):
        raise UsageError(f"{delimiter!r} cannot be the --delimiter; give one character, or the word tab.")

    def table(records: Iterable[Record]) -> Table:
        unescaped = ((line, [*map(unescape_formula, row)]) for line, row in records)
        return table_of_grid(unescaped, file.header_row, name)

    if delimiter is None:
        return table(_single_column(text, name))
    try:
        is_spaced = _is_spaced(text, delimiter, file.header_row)
        return table(_split(text, delimiter, name, skipinitialspace=is_spaced))
    except _UnclosedQuote:
        # Many programs write TSV with no quoting at all. Every row is then as wide as the next.
        bare = list(_split(text, delimiter, name, quoting=csv.QUOTE_NONE))
        if delimiter != "\t" or len({len(row) for _, row in bare if count_filled(row) > 1}) > 1:
            raise
        return table(bare)


def _is_spaced(text: str, delimiter: str, header_row: int | None) -> bool:
    """Whether the header has a space after each delimiter, so that such spaces are no part of the values."""
    rows = first_rows(text, delimiter, header_row)
    return bool(rows) and all(
        name.startswith(" ") for name in rows[0 if header_row else find_header(rows)][1:]
    )


def _split(text: str, delimiter: str, name: str, **dialect: Any) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, **dialect)
    line = 1
    try:
        for cells in reader:
            if any(cells) and not (len(cells) == 1 and cells[0].isspace()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _UnclosedQuote(line, name) from error


def _single_column(text: str, name: str) -> Iterator[Record]:
    """Read a file of one column. Only quotes around a whole cell are taken as CSV quoting."""
    line = 1
    for match in _SINGLE_CELL.finditer(text):
        quoted, bare = match["quoted"], match["bare"]
        if quoted is not None:
            yield line, [quoted.replace('""', '"')]
        elif bare:
            if bare.startswith('"') and bare.count('"') % 2:
                raise _UnclosedQuote(line, name)
            yield line, [bare]
        line += len(_LINE_BREAK.findall(match[0]))


class _UnclosedQuote(UsageError):
    def __init__(self, line: int, name: str) -> None:
        super().__init__(
            f"Line {line} of {name} opens a quote that does not close at the end of its field: "
            'put the whole text in double quotes, and write each quote inside it as "".'
        )
