"""Working out a file's delimiter, and where its header is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus.columns import TEXT_NAMES
from evenhand.corpus.table import Table, folded

Records = Iterator[tuple[int, list[str]]]
"""Each row's cells, with the line that it starts on."""

_PROSE = re.compile(r"[.!?][\"'\u201d]?$|(?:\S+ ){4}")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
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
    """The layout whose header names a column of texts, or else under which most rows are as wide as it."""
    best, best_fit = Layout(None, find_lone_header(_first_lines(text, _MAX_TITLE_ROWS))), (False, 0.0, 0, 0)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), delimiter=delimiter)
        rows = list(islice((row for row in reader if _filled(row)), _SAMPLE_ROWS))
        if (header := find_header(rows)) is None or _is_cut_sentence(rows[header:]):
            continue
        fit = names_texts(rows[header]), _agreement(rows[header:]), -header, len(rows[header])
        if fit > best_fit:
            spaced = all(name.startswith(" ") for name in rows[header][1:])
            best, best_fit = Layout(delimiter, header, spaced), fit
    return best


def find_header(rows: list[list[str]]) -> int | None:
    """The first row that is not a title, provided that it has several columns."""
    if named := _find_named_header(rows[:_MAX_TITLE_ROWS]):
        return named if len(rows[named]) > 1 else None
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if not _could_be_title(row):
            if index > 0 and _starts_with_header(rows[index:]):
                return index
            break
    return 0 if rows and len(rows[0]) > 1 else None


def _find_named_header(rows: list[list[str]]) -> int | None:
    """Find the header by a usual column name, even below rows such as a title with a comma."""
    index = next((index for index, row in enumerate(rows) if names_texts(row)), None)
    if index is None or not all(map(_is_name, names := list(filter(None, rows[index])))):
        return None
    # One name alone may be a value, as "text" is in a column of message types.
    under_header = any(len(row) > 1 and all(map(_is_name, row[1:])) for row in rows[:index])
    is_sure = "id" in map(folded, names) or (not under_header and names == rows[index])
    return index if is_sure else None


def find_lone_header(cells: list[str]) -> int:
    """Find the header of a single column, where only a usual column name tells it from a title."""
    # One word at the top is more likely the header than the start of a long title.
    top = cells[: _MAX_TITLE_ROWS if cells and " " in cells[0].strip() else 2]
    return next((index for index, cell in enumerate(top) if names_texts([cell.strip('"')])), 0)


def _first_lines(text: str, count: int) -> list[str]:
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS], newline=None)
    return list(islice((line.rstrip("\n") for line in lines if line.strip()), count))


def _is_cut_sentence(rows: list[list[str]]) -> bool:
    """Whether the first row is a sentence, cut at its commas, in a single column that has no header."""
    first = rows[0]
    if names_texts(first) or not all(cell.startswith(" ") for cell in first[1:]):
        return False
    return is_prose("".join(first)) and (first[-1].endswith((".", "!")) or _agreement(rows) <= 0.5)


def _is_name(cell: str) -> bool:
    """Whether a cell could be a column name: not blank, and not what follows a comma in prose."""
    return bool(cell[:1].strip())


def _could_be_title(row: list[str]) -> bool:
    if folded(row[0]) in TEXT_NAMES:
        return False
    return not _filled(row[1:]) or row[0].startswith("# ")


def _starts_with_header(rows: list[list[str]]) -> bool:
    """Tell a table under a title from a single column of sentences that have commas."""
    names = [cell for cell in rows[0] if cell]
    if len(names) < 2:
        return False
    if names_texts(names):
        return True
    is_sentence = not all(map(_is_name, names)) or (is_prose(names[-1]) and names[-1].endswith((".", "!")))
    return not is_sentence and _agreement(rows) > 0.5


def names_texts(names: Iterable[str]) -> bool:
    return any(folded(name) in TEXT_NAMES for name in names)


def _agreement(rows: list[list[str]]) -> float:
    return sum(len(row) == len(rows[0]) for row in rows) / len(rows)


def _filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row)


def _names(line: str) -> list[str]:
    return [name.strip('"') for name in re.split(f"[{_DELIMITERS}]", line)]


def has_usual_header(text: str) -> bool:
    """Whether the first line, or the one under a title, has a name that only a header would."""
    return any(
        (names_texts(names) or "id" in map(folded, names)) and all(map(_is_name, filter(None, names)))
        for names in map(_names, _first_lines(text, 2))
    )


def may_have_header(text: str) -> bool:
    """For input with no suffix to go by: whether the first line names columns, or is itself a text."""
    if has_usual_header(text):
        return True
    names = _names(_THOUSANDS.sub("", "".join(_first_lines(text, 1))))
    if names_texts(names):
        return not any(map(_PROSE.search, names))
    return len(names) > 1 and not any(name.startswith(" ") or _PROSE.search(name) for name in names)


def table_under_titles(records: Records, titles: int, name: str) -> Table:
    filled = (record for record in records if _filled(record[1]))
    for line, title in islice(filled, titles):
        get_logger().warning("Skipped a line above the header", file=name, line=line, text=excerpt(title[0]))
    _, columns = next(filled, (0, []))
    rows = [_fitted(cells, len(columns), line, name) for line, cells in records]

    # Spreadsheets save columns that were once touched, though they have neither name nor values.
    while columns and not columns[-1] and not any(row[-1] for row in rows):
        for row in (columns, *rows):
            row.pop()
    return Table(columns, rows, name)


def _fitted(cells: list[str], width: int, line: int, name: str) -> list[str]:
    if any(cells[width:]):
        raise UsageError(
            f"Line {line} of {name} has {len(cells)} fields but the header has {width}: "
            "put double quotes around any text that holds the delimiter."
        )
    return cells[:width] + [""] * (width - len(cells))


def is_prose(column: str) -> bool:
    return bool(_PROSE.search(column.strip())) and " " in column.strip()
