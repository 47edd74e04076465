"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus.files import read_text
from evenhand.corpus.formulas import unescape
from evenhand.corpus.layout import find_layout
from evenhand.corpus.table import Table

Records = Iterator[tuple[int, list[str]]]
"""Each row's cells, with the line that it starts on."""

_LONGEST_FIELD = 2**31 - 1
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LONE_CELL = re.compile(r'(?:"(?P<quoted>(?:[^"]++|"")*+)"|(?P<bare>[^\r\n]*))(?:\r\n?|\n|\Z)')


def read_delimited(path: Path) -> Table:
    csv.field_size_limit(_LONGEST_FIELD)
    text = read_text(path)
    layout = find_layout(text)
    records = (
        _split(text, layout.delimiter, layout.spaced, path) if layout.delimiter else _lone_cells(text, path)
    )
    filled = (record for record in records if any(cell.strip() for cell in record[1]))
    for line, title in islice(filled, layout.header):
        get_logger().warning(
            "Skipped a line above the header", file=str(path), line=line, text=excerpt(title[0])
        )
    _, columns = next(filled, (0, []))
    rows = [_fitted(cells, len(columns), line, path) for line, cells in records]

    # Spreadsheets save columns that were once touched, though they have neither name nor values.
    while columns and not columns[-1] and not any(row[-1] for row in rows):
        for row in (columns, *rows):
            row.pop()
    return Table([unescape(name) for name in columns], rows, str(path))


def _split(text: str, delimiter: str, spaced: bool, path: Path) -> Records:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            is_blank = not any(cells) or (len(cells) == 1 and cells[0].isspace())
            if not is_blank:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _unclosed_quote(line, path) from error


def _lone_cells(text: str, path: Path) -> Records:
    """A single column, where only quotes around the whole of a cell are CSV's and not the author's."""
    line = 1
    for match in _LONE_CELL.finditer(text):
        if (quoted := match["quoted"]) is not None:
            yield line, [quoted.replace('""', '"')]
        elif bare := match["bare"]:
            if bare.startswith('"') and bare.count('"') % 2:
                raise _unclosed_quote(line, path)
            yield line, [bare]
        line += len(_LINE_BREAK.findall(match[0]))


def _fitted(cells: list[str], width: int, line: int, path: Path) -> list[str]:
    if any(cells[width:]):
        raise UsageError(
            f"Line {line} of {path} has {len(cells)} fields but the header has {width}: "
            "put double quotes around any text that holds the delimiter."
        )
    return [unescape(cell) for cell in cells[:width]] + [""] * (width - len(cells))


def _unclosed_quote(line: int, path: Path) -> UsageError:
    return UsageError(
        f"Line {line} of {path} opens a quote that does not close at the end of its field: "
        'put the whole text in double quotes, and write each quote inside it as "".'
    )
