"""The rows that a spreadsheet's author adds around the data: units under the header, and totals."""

import math
import re
from collections.abc import Sequence

from evenhand.corpus.layout import TOP, Row, is_prose, names_texts

_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d,.' ]*\)? ?[%$€£]?")
_TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean|median|count)\b[\W\dn]*", re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|\W|(free|open) text|string|words|characters|categor(y|ical)", re.I)
_MISSING = frozenset({"na", "n/a", "nan", "null", "none", "?"})
_LONGEST_UNIT = 20


def summary_rows(rows: Sequence[Row]) -> set[int]:
    """The places of the rows, among those under a header, that describe the data and are no part of it."""
    if len(rows) < 3 or len(rows[0]) < 2:
        return set()
    totals = {place for place, row in enumerate(rows) if _has_total_label(row)}
    data = [row for place, row in enumerate(rows) if place not in totals]
    found = {place for place in totals if _is_total(rows[place], data)}
    return found | {0} if _is_units(rows[0], data[1:TOP]) else found


def _has_total_label(row: Row) -> bool:
    return bool(_TOTAL.fullmatch(next(filter(None, row), "").strip()))


def _is_total(row: Row, data: Sequence[Row]) -> bool:
    """In a list of words, "total" is one more word, so the row must also stand out or add up."""
    label, *others = (index for index, cell in enumerate(row) if cell.strip())
    if not all(_is_number(row[index]) for index in others):
        return False
    above = _column(data[:TOP], label)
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
    if names_texts(row):  # It may be the header itself.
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
