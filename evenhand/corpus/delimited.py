"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re

from evenhand.core.errors import UsageError
from evenhand.corpus.formulas import unescape
from evenhand.corpus.layout import Records, find_layout, table_under_titles
from evenhand.corpus.table import Table

_LONGEST_FIELD = 2**31 - 1
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LONE_CELL = re.compile(r'(?:"(?P<quoted>(?:[^"]++|"")*+)"|(?P<bare>[^\r\n]*))(?:\r\n?|\n|\Z)')


def read_delimited(text: str, name: str) -> Table:
    csv.field_size_limit(_LONGEST_FIELD)
    layout = find_layout(text)
    records = (
        _split(text, layout.delimiter, layout.spaced, name) if layout.delimiter else _lone_cells(text, name)
    )
    return table_under_titles(
        ((line, list(map(unescape, cells))) for line, cells in records), layout.header, name
    )


def _split(text: str, delimiter: str, spaced: bool, name: str) -> Records:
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
        raise _unclosed_quote(line, name) from error


def _lone_cells(text: str, name: str) -> Records:
    """Read a file of one column. Only quotes around a whole cell are taken as CSV quoting."""
    line = 1
    for match in _LONE_CELL.finditer(text):
        if (quoted := match["quoted"]) is not None:
            yield line, [quoted.replace('""', '"')]
        elif bare := match["bare"]:
            if bare.startswith('"') and bare.count('"') % 2:
                raise _unclosed_quote(line, name)
            yield line, [bare]
        line += len(_LINE_BREAK.findall(match[0]))


def _unclosed_quote(line: int, name: str) -> UsageError:
    return UsageError(
        f"Line {line} of {name} opens a quote that does not close at the end of its field: "
        'put the whole text in double quotes, and write each quote inside it as "".'
    )
