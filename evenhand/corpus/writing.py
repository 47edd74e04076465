"""Writing tables as CSV in which a spreadsheet runs no text as a formula."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TextIO

from evenhand.core.text import well_formed
from evenhand.corpus.files import replacing

# More than `csv.writer` quotes: a program that guesses another dialect must not split or trim a text.
_NEEDS_QUOTES = re.compile(r'^ |[",;|\t\r\n]')
# Texts that already begin with apostrophes are escaped too, or reading could not tell theirs from ours.
_FORMULA = re.compile(r"'*(?![+-](?:[0-9]++\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z)[=+\-@\t\r]")


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write a CSV file, whole or not at all."""
    with replacing(path) as stream:
        write_csv(stream, columns, rows)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write rows as they come. None is a blank."""
    for row in chain([columns], rows):
        line = ",".join(map(_field, row)) or '""'  # An empty line would not count as a row.
        stream.write(line + "\n")


def _field(value: object) -> str:
    text = "" if value is None else escape_formula(well_formed(str(value)))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def escape_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
