"""A table from a grid of cells, without its titles, repeated headers, units and totals."""

import math
import re
from collections.abc import Iterable, Sequence

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus.headers import (
    SAMPLE_ROWS,
    Row,
    count_filled,
    find_header,
    has_text_column_name,
    is_prose,
)
from evenhand.corpus.table import Table, folded

Record = tuple[int, list[str]]
"""A row's cells, after the line that it starts on."""
_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d,.' ]*\)? ?[%$€£]?")
_TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean|median|count)\b[\W\dn]*", re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|\W|(free|open) text|string|words|characters|categor(y|ical)", re.I)
_MISSING = frozenset({"na", "n/a", "nan", "null", "none", "?"})
_LONGEST_UNIT = 20


def table_of_grid(grid: Iterable[Record], header_row: int | None, name: str) -> Table:
    records = list(grid)
    top = [(line, row) for line, row in records[: 10 * SAMPLE_ROWS] if count_filled(row)][:SAMPLE_ROWS]
    if not top:
        return Table([], [], name)
    if header_row == 0:
        width = max(len(row) for _, row in top)
        columns = [str(number) for number in range(1, width + 1)] if width > 1 else ["text"]
    else:
        first = header_row or top[find_header([row for _, row in top])][0]
        columns = next((row for line, row in records if line == first), [])
        if not columns:
            raise UsageError(f"No row of {name} starts on line {first}; check --header-row.")
        for line, title in (each for each in top if each[0] < first and not header_row):
            get_logger().warning(
                "Skipped a line above the header", file=name, line=line, text=excerpt(title[0])
            )
        records = _data_rows(columns, [record for record in records if record[0] > first], name)
    rows = [_pad_to_width(cells, len(columns), line, name) for line, cells in records]
    for place in sorted(summary_rows(rows), reverse=True):
        text = excerpt(", ".join(filter(None, rows.pop(place))))
        get_logger().warning("Skipped a row of totals or units", file=name, line=records[place][0], text=text)

    # Spreadsheets save columns that were once touched, though they have neither name nor values.
    while columns and not columns[-1] and not any(row[-1] for row in rows):
        for row in (columns, *rows):
            row.pop()
    return Table(columns, rows, name)


def _data_rows(columns: list[str], records: list[Record], name: str) -> list[Record]:
    """The rows under a header, without its copies where files were joined, or a survey's further headers."""
    names, kept, skipped, below = list(map(folded, columns)), [], [], 1
    can_repeat = len(columns) > 1 or has_text_column_name(columns)
    for place, record in enumerate(records):
        cells = record[1]
        is_copy = can_repeat and cells[1:] == columns[1:] and cells[0].lstrip("\ufeff") == columns[0]
        below = 1 if is_copy else below + 1
        if is_copy or (below <= 3 and _is_survey_header(names, records[place : place + 2], below)):
            skipped.append(record[0])
        else:
            kept.append(record)
    if skipped:
        get_logger().warning(
            "Skipped further header rows", file=name, rows=len(skipped), first_line=skipped[0]
        )
    return kept


def _is_survey_header(names: list[str], records: list[Record], number: int) -> bool:
    """Whether the first row is Qualtrics' questions or import ids, or SurveyMonkey's kinds of answer."""
    if any('"ImportId"' in cell for _, row in records for cell in row):  # Questions are above the ids.
        return True
    cells = list(map(folded, records[0][1]))
    under = dict(zip(names, cells, strict=False))
    is_second = under.get("responseid") == "response id" or under.get("startdate") == "start date"
    return number == 2 and (is_second or under.get("respondent id") == "" or "open-ended response" in cells)


def _pad_to_width(cells: list[str], width: int, line: int, name: str) -> list[str]:
    if any(cells[width:]):
        raise UsageError(
            f"Line {line} of {name} has {len(cells)} fields but the header has {width}: put double quotes "
            "around any text that holds the delimiter, or check --delimiter and --header-row."
        )
    return cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))


def summary_rows(rows: Sequence[Row]) -> set[int]:
    """The places of the rows, among those under a header, that describe the data and are no part of it."""
    if len(rows) < 3 or len(rows[0]) < 2:
        return set()
    totals = {place for place, row in enumerate(rows) if _has_total_label(row)}
    data = [row for place, row in enumerate(rows) if place not in totals]
    found = {place for place in totals if _is_total(rows[place], data)}
    return found | {0} if _is_units(rows[0], data[1:SAMPLE_ROWS]) else found


def _has_total_label(row: Row) -> bool:
    return bool(_TOTAL.fullmatch(next(filter(None, row), "").strip()))


def _is_total(row: Row, data: Sequence[Row]) -> bool:
    """In a list of words, "total" is one more word, so the row must also stand out or add up."""
    label, *others = (index for index, cell in enumerate(row) if cell.strip())
    if not all(_is_number(row[index]) for index in others):
        return False
    above = _column(data[:SAMPLE_ROWS], label)
    if all(map(_is_number, above)) or 2 * sum(map(is_prose, above)) > len(above):
        return True
    return any(_is_sum(row[index], _column(data, index)) for index in others)


def _is_sum(cell: str, values: list[str]) -> bool:
    try:
        return float(cell) > 1 and math.isclose(float(cell), sum(map(float, values)))
    except ValueError:
        return False


def _is_units(row: Row, data: Sequence[Row]) -> bool:
    """Whether a row has a short word over columns of numbers, and nothing like a text over the others."""
    if has_text_column_name(row):  # It may be the header itself.
        return False
    over_numbers: list[str] = []
    over_words: list[str] = []
    for index, cell in enumerate(map(str.strip, row)):
        if cell:
            values = _column(data, index)
            (over_numbers if values and all(map(_is_number, values)) else over_words).append(cell)
    if any(
        _is_number(cell) or cell.lower() in _MISSING or len(cell) > _LONGEST_UNIT for cell in over_numbers
    ):
        return False
    return all(map(_UNIT.fullmatch, over_words)) and bool(over_numbers or len(over_words) > 1)


def _column(rows: Sequence[Row], index: int) -> list[str]:
    """The values in a column that are not missing."""
    cells = (row[index].strip() for row in rows)
    return [cell for cell in cells if cell and cell.lower() not in _MISSING]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
