"""Copying CSV results to JSON Lines, xlsx or Parquet."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from evenhand.core.errors import UsageError
from evenhand.corpus.columns import distinct_columns
from evenhand.corpus.files import replacing, replacing_path
from evenhand.corpus.reading import read_table

Format = Literal["csv", "jsonl", "xlsx", "parquet"]

_TYPED_COLUMNS = re.compile(
    r"bias_(score(_\w+)?|se|mean|low|high)|is_biased|p_biased|is_original|probability|share_biased"
    r"|source_row|start|end|sentences(_scored)?"
)
"""The names of our numbers and flags. Every other column stays text, as it was read."""
_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_575, 32_767


def convert(paths: Iterable[Path], format: Format) -> list[Path]:
    """Write a copy beside each CSV file. The CSV stays, since later steps and audits read it."""
    copies = []
    for path in paths if format != "csv" else ():
        table = read_table(path)
        columns = [
            _typed(name, [row[index] for row in table.rows]) for index, name in enumerate(table.columns)
        ]
        copies.append(path.with_suffix(f".{format}"))
        _WRITERS[format](copies[-1], distinct_columns(table.columns), columns)
    return copies


def _typed(name: str, cells: list[str]) -> Sequence[Any]:
    """One of our columns as numbers or booleans, if every cell would read back the same; else as text."""
    if not _TYPED_COLUMNS.fullmatch(name):
        return cells
    for kind in ({"True": True, "False": False}.__getitem__, int, float):
        try:
            values = [kind(cell) if cell else None for cell in cells]
        except (KeyError, ValueError):
            continue
        if all(
            not cell or (str(value) == cell and len(cell) < 16 and math.isfinite(value or 0))
            for value, cell in zip(values, cells, strict=True)
        ):
            return values
    return cells


def _write_jsonl(path: Path, names: list[str], columns: list[Sequence[Any]]) -> None:
    with replacing(path) as stream:
        for row in zip(*columns, strict=True):
            stream.write(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n")


def _write_parquet(path: Path, names: list[str], columns: list[Sequence[Any]]) -> None:
    import pyarrow
    from pyarrow.parquet import write_table

    with replacing_path(path) as draft:
        write_table(pyarrow.table(columns, names), draft)


def _write_xlsx(path: Path, names: list[str], columns: list[Sequence[Any]]) -> None:
    from xlsxwriter import Workbook

    with replacing_path(path) as draft, draft.open("wb") as stream, Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate([names, *zip(*columns, strict=True)]):
            if number > _XLSX_ROWS or any(len(str(value)) > _XLSX_CHARACTERS for value in row):
                raise UsageError(
                    f"Row {number} does not fit in xlsx, which holds {_XLSX_ROWS:,} rows and "
                    f"{_XLSX_CHARACTERS:,} characters a cell; use the CSV file, or another --format."
                )
            for place, value in enumerate(row):
                # `write` would take a text for a formula or a link.
                write = sheet.write_string if isinstance(value, str) and value else sheet.write
                write(number, place, value)


_WRITERS = {"jsonl": _write_jsonl, "parquet": _write_parquet, "xlsx": _write_xlsx}
