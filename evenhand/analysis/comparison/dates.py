"""Reading a column of dates, as people and spreadsheets write them."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from dateutil import parser

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus.table import group_names
from evenhand.scaling import Floats

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAY_AND_MONTH = re.compile(r"(?<![\w:./-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_OFFSETS = {name: 3600 * hours for name, hours in (_ZONES | {"BST": 1, "CET": 1, "CEST": 2}).items()}


def read_dates(cells: Sequence[str], column: str) -> Floats:
    """Each cell in days since 1970, or NaN for a blank. A month or a year stands for its first day."""
    cells = group_names(cells)
    distinct = list(filter(None, dict.fromkeys(cells)))
    if not distinct:
        raise UsageError(f"The column {column!r} is empty; give --trend a column of dates.")
    is_day_first, days = _is_day_first(distinct, column), {"": np.nan}
    for cell in distinct:
        try:
            moment = _read(cell, is_day_first)
            days[cell] = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(days=1)
        except (ValueError, ArithmeticError):
            raise UsageError(
                f"{excerpt(cell)!r} in the column {column!r} is not a date with a year; "
                "write it like 2021-03-04, or leave it blank."
            ) from None
    return np.array([days[cell] for cell in cells])


def _is_day_first(cells: Sequence[str], column: str) -> bool:
    """Whether 03/04/2021 is in April, as the column's other dates show."""
    found = [(match[0], int(match[1]), int(match[3])) for match in map(_DAY_AND_MONTH.search, cells) if match]
    day_first = next((date for date, first, _ in found if first > 12), None)
    month_first = next((date for date, _, second in found if second > 12), None)
    unclear = next((date for date, first, second in found if first != second), None)
    fix = "write the dates with the year first, like 2021-03-04."
    if day_first and month_first:
        raise UsageError(f"The column {column!r} mixes orders, as in {day_first} and {month_first}; {fix}")
    if unclear and not (day_first or month_first):
        raise UsageError(
            f"The column {column!r} is ambiguous: no date shows whether {unclear} has its day or its month "
            f"first; {fix}"
        )
    return bool(day_first)


def _read(cell: str, is_day_first: bool) -> datetime:
    if re.fullmatch(r"[12]\d{3}(\.0+)?", cell):
        return datetime(int(cell[:4]), 1, 1, tzinfo=UTC)
    if re.fullmatch(r"\d{5}(\.\d+)?", cell):
        return _SPREADSHEET_EPOCH + timedelta(days=float(cell))
    if re.fullmatch(r"1\d{9}(\d{3})?", cell):  # Unix time, in seconds or milliseconds.
        return EPOCH + timedelta(seconds=int(cell[:10]))
    if re.fullmatch(r"(19|20)\d{4}", cell):
        return datetime(int(cell[:4]), int(cell[4:]), 1, tzinfo=UTC)
    if re.fullmatch(r"[-+]?\d{1,7}(\.\d+)?", cell):
        raise ValueError("A number that is no date.")
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        is_day_first = is_day_first and bool(_DAY_AND_MONTH.search(cell))
    with warnings.catch_warnings(action="ignore"):  # An unknown zone is read as UTC.
        # The default shows through where the cell has no year.
        moment: datetime = parser.parse(
            cell, default=datetime(4, 1, 1), dayfirst=is_day_first, tzinfos=_OFFSETS
        )
    if moment.year < 1000:
        raise ValueError("No year.")
    return moment
