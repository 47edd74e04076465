"""Spreadsheets. Their library is loaded only for such a file."""

import io
import re
import zipfile
from itertools import pairwise
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.files import File
from evenhand.corpus.grids import table_of_grid
from evenhand.corpus.headers import SAMPLE_ROWS, count_filled, has_text_column_name
from evenhand.corpus.limits import check_size
from evenhand.corpus.records import cell
from evenhand.corpus.table import Table, folded, listed

_PLACE = re.compile(rb'( r="[A-Z]*)(\d+)"')
_COLUMN = re.compile(rb' r="([A-Z]+)\d')
_LONGEST_GAP = 100
_BYTES_PER_CELL = 4


def read_workbook(data: bytes, file: File, name: str) -> Table:
    """The sheet asked for, the one with a text column, or the longest. A formula gives its saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_compact(data, name) if data[:2] == b"PK" else io.BytesIO(data))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        wanted = visible if file.sheet is None else [_sheet_named(str(file.sheet), book.sheet_names, name)]
        sheets = [sheet for sheet in map(book.get_sheet_by_name, wanted) if sheet.height]
    except (CalamineError, zipfile.BadZipFile):
        raise UsageError(
            f"{name} does not open as a spreadsheet: save it as CSV, or as xlsx with no password."
        ) from None
    if not sheets:
        return Table([], [], name)
    with_texts = list(filter(_has_texts, sheets))
    if len(with_texts) > 1:
        names = listed(each.name for each in with_texts)
        raise UsageError(f"{name} has texts on several sheets, and one is read: give --sheet one of {names}.")
    sheet = max(with_texts or sheets, key=lambda sheet: sheet.height)
    if len(sheets) > 1:
        get_logger().warning(
            "Only one sheet is read; to read another, pass --sheet", file=name, sheet=sheet.name
        )
    numbered = enumerate(sheet.to_python(), 1 + (sheet.start or (0,))[0])
    rows = ((line, list(map(cell, row))) for line, row in numbered if row.count("") < len(row))
    return table_of_grid(((line, row) for line, row in rows if count_filled(row)), file.header_row, name)


def _has_texts(sheet: Any) -> bool:
    return any(has_text_column_name(map(cell, row)) for row in sheet.to_python(nrows=SAMPLE_ROWS // 5))


def _sheet_named(wanted: str, sheets: list[str], name: str) -> str:
    known = {str(number): each for number, each in enumerate(sheets, 1)} | {folded(s): s for s in sheets}
    if folded(wanted) not in known:
        raise UsageError(f"{name} has no sheet {wanted!r}: its sheets are {listed(sheets)}.")
    return known[folded(wanted)]


def _compact(data: bytes, name: str) -> io.BytesIO:
    """The workbook without long runs of empty rows, since the library makes room for all their cells."""
    packed, compact = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    check_size(sum(part.file_size for part in packed.infolist()), name)
    with zipfile.ZipFile(compact, "w") as copy:
        for part in packed.namelist():
            content = packed.read(part)
            copy.writestr(part, _without_gaps(content, name) if "worksheets/" in part else content)
    compact.seek(0)
    return compact


def _without_gaps(sheet: bytes, name: str) -> bytes:
    rows = sorted({int(found[2]) for found in _PLACE.finditer(sheet)})
    moved = {0: 0}
    for above, row in pairwise([0, *rows]):
        moved[row] = moved[above] + min(row - above, _LONGEST_GAP)
    last = max(
        {found[1] for found in _COLUMN.finditer(sheet)}, key=lambda each: (len(each), each), default=b"A"
    )
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    check_size(
        max(moved.values()) * width * _BYTES_PER_CELL,
        f"{name}, with its cells as far as column {last.decode()},",
    )
    if all(row == new for row, new in moved.items()):
        return sheet
    return _PLACE.sub(
        lambda found: b'%s%d"' % (found[1], moved[int(found[2])]), re.sub(rb"<dimension [^>]*/>", b"", sheet)
    )
