"""Spreadsheets and Parquet. Their libraries are loaded only for such a file."""

import io
import json
import zipfile

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.layout import find_header, find_lone_header, names_texts, table_under_titles
from evenhand.corpus.limits import check_size
from evenhand.corpus.records import cell, table_of_rows, with_class_names
from evenhand.corpus.table import Table

_TOP = 20
"""Rows in which to look for the header."""


def read_workbook(data: bytes, name: str) -> Table:
    """The sheet with a column of texts, or else the longest. A formula gives its saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
        sheets = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height]
    except (CalamineError, zipfile.BadZipFile):
        raise UsageError(
            f"{name} is not a spreadsheet that opens: save it as CSV, or as xlsx with no password."
        ) from None
    if not sheets:
        return Table([], [], name)
    sheet = max(
        sheets,
        key=lambda sheet: (
            any(names_texts(map(cell, row)) for row in sheet.to_python(nrows=_TOP)),
            sheet.height,
        ),
    )
    if len(sheets) > 1:
        get_logger().warning("Only one sheet is read", file=name, sheet=sheet.name)
    cells = (list(map(cell, row)) for row in sheet.to_python())
    rows = [(line, row) for line, row in enumerate(cells, 1) if any(row)]
    top = [row for _, row in rows[:_TOP]]
    header = find_header(top)
    return table_under_titles(
        iter(rows), find_lone_header([row[0] for row in top]) if header is None else header, name
    )


def read_parquet(data: bytes, name: str) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        check_size(
            sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)), name
        )
        table = file.read()
    except (pyarrow.ArrowException, OSError):
        raise UsageError(f"{name} is not a whole Parquet file: copy or export it again.") from None
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return with_class_names(
        table_of_rows(table.column_names, rows, name), _class_names(table.schema.metadata)
    )


def _class_names(metadata: dict[bytes, bytes] | None) -> dict[str, list[str] | None]:
    """The names of each column's classes, from the metadata that Hugging Face writes."""
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return {
            name: kind["names"]
            for name, kind in features.items()
            if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
        }
    except (KeyError, ValueError):
        return {}
