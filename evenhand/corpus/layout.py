"""Working out a delimited file's delimiter, and where its header is."""

import csv
import io
from dataclasses import dataclass
from itertools import islice

from evenhand.corpus.columns import TEXT_NAMES
from evenhand.corpus.table import folded

_DELIMITERS = ",\t;|"
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 8


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str | None
    """None for a single column, in which commas are part of the text."""
    header: int
    """How many rows come before the header, not counting blank ones."""
    spaced: bool = False
    """The header has a space after each delimiter, so such spaces are no part of the values."""


def find_layout(text: str) -> Layout:
    """The layout under which the most rows are as wide as the header."""
    best, best_fit = Layout(None, 0), (0.0, 0)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), delimiter=delimiter)
        rows = list(islice((row for row in reader if _filled(row)), _SAMPLE_ROWS))
        header = _find_header(rows)
        if header is not None and (fit := (_agreement(rows[header:]), len(rows[header]))) > best_fit:
            spaced = all(name.startswith(" ") for name in rows[header][1:])
            best, best_fit = Layout(delimiter, header, spaced), fit
    return best


def _find_header(rows: list[list[str]]) -> int | None:
    """The first row that is not a title, provided that it has several columns."""
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if not _could_be_title(row):
            if index > 0 and _starts_with_header(rows[index:]):
                return index
            break
    return 0 if rows and len(rows[0]) > 1 else None


def _could_be_title(row: list[str]) -> bool:
    if folded(row[0]) in TEXT_NAMES:
        return False
    return not _filled(row[1:]) or row[0].startswith("# ")


def _starts_with_header(rows: list[list[str]]) -> bool:
    """Tell a table under a title from a single column of sentences that have commas."""
    names = [cell for cell in rows[0] if cell]
    if len(names) < 2:
        return False
    if any(folded(name) in TEXT_NAMES for name in names):
        return True
    return not any(name.startswith(" ") for name in names) and _agreement(rows) > 0.5


def _agreement(rows: list[list[str]]) -> float:
    return sum(len(row) == len(rows[0]) for row in rows) / len(rows)


def _filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row)
