"""Which row of a file is its header, and which delimiter it has."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from evenhand.corpus.columns import TEXT_NAMES
from evenhand.corpus.table import folded

Row = Sequence[str]

SAMPLE_ROWS = 100
"""The rows that are looked at."""
_MAX_TITLE_ROWS = 8
_DELIMITERS = ",\t;|"
_SAMPLE_CHARACTERS = 1 << 20
_PROSE = re.compile(r"[.!?][\"'\u201d]?$|(?:\S+ ){4}")
_NO_NAME = re.compile(r"^[ #]|^[\d\W]+$")
"""A cell that follows a comma in a sentence, or a comment, a number or a date."""


def find_header(rows: Sequence[Row]) -> int:
    """The header's place among a file's first rows, none of which is blank."""
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if (
            has_text_column_name(row)
            and all(row[1 : count_filled(row) + (not row[0])])
            and _are_titles(rows, place)
        ):
            return place
    wide = (
        place
        for place, row in enumerate(rows[:_MAX_TITLE_ROWS])
        if count_filled(row) > 1 or (not row[0] and len(row) == 2)
    )
    return next(wide, 0)


def _are_titles(rows: Sequence[Row], place: int) -> bool:
    """Whether the rows above one with a usual name for texts cannot be the header themselves."""
    names = rows[place]
    if any(_NO_NAME.search(name.strip()) or is_prose(name) for name in names) and place:
        return False
    if count_filled(names) == 1:
        return place < 2 or (
            " " in rows[0][0].strip() and all(len(row) < 2 or _NO_NAME.search(row[1]) for row in rows[:place])
        )
    heads_texts = any(
        folded(n) in TEXT_NAMES and is_prose(c) for row in rows[2:3] for n, c in zip(names, row, strict=False)
    )
    if place == 1 and {"id", "label"} & set(map(folded, names)) and heads_texts:
        return True
    return all(
        count_filled(row) < count_filled(names) or any(map(_NO_NAME.search, row)) for row in rows[:place]
    )


def find_delimiter(text: str, header_line: int | None) -> str | None:
    """The one under which the header names a text column, or else fits most rows. None for one column."""
    fits = {}
    for delimiter in _DELIMITERS:
        rows = first_rows(text, delimiter, header_line)
        place = 0 if header_line is not None else find_header(rows)
        header = rows[place] if rows else []
        if len(header) < 2:
            continue
        agreement = sum(len(row) == len(header) for row in rows[place:]) / len(rows[place:])
        is_cut = all(cell.startswith(" ") for cell in header[1:])
        is_sentence = is_prose("".join(header)) and header[-1].endswith((".", "!"))
        # A single column of sentences with commas can pass for a table, and its header for a title.
        looks_wrong = is_sentence or agreement <= 0.5
        is_one_column = (is_cut or looks_wrong) if place else (is_cut and looks_wrong)
        if has_text_column_name(header) or not is_one_column:
            fits[delimiter] = has_text_column_name(header), agreement, -place, len(header)
    return max(fits, key=fits.__getitem__, default=None)


def first_rows(text: str, delimiter: str, line: int | None) -> list[list[str]]:
    """The first rows that are not blank, from a line on."""
    lines = islice(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), max((line or 0) - 1, 0), None)
    return list(islice(filter(count_filled, csv.reader(lines, delimiter=delimiter)), SAMPLE_ROWS))


def has_header(text: str, *, any_names: bool) -> bool:
    """For a file of lines: whether it is a table, by a usual column name or, with `any_names`, by any."""
    lines = islice(filter(str.strip, io.StringIO(text[:_SAMPLE_CHARACTERS], newline=None)), 2)
    for number, line in enumerate(lines):
        names = [
            name.strip('"') for name in re.split(rf"(?!(?<=\d),\d{{3}}\b)[{_DELIMITERS}]", line.rstrip("\n"))
        ]
        is_tight, is_usual = not any(name.startswith(" ") for name in names), has_text_column_name(names)
        if is_tight and (is_usual or "id" in map(folded, names)):
            return True
        could_be_names = is_usual or (is_tight and len(names) > 1)
        if any_names and not number and could_be_names and not any(map(_PROSE.search, names)):
            return True
    return False


def has_text_column_name(names: Iterable[str]) -> bool:
    return any(folded(name) in TEXT_NAMES for name in names)


def count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_prose(cell: str) -> bool:
    return bool(_PROSE.search(cell.strip())) and " " in cell.strip()
