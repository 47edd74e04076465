"""Writing tables as CSV that is safe to open in a spreadsheet."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TextIO

from evenhand.core.text import well_formed
from evenhand.corpus.files import replacing
from evenhand.corpus.formulas import escape

# More than `csv.writer` quotes: a program that guesses another dialect must not split or trim a text.
_NEEDS_QUOTES = re.compile(r'^ |[",;|\t\r\n]')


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
    text = "" if value is None else escape(well_formed(str(value)))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
