"""Keeping a spreadsheet from running a text as a formula."""

import re

# Texts that already begin with apostrophes are escaped too, or reading could not tell theirs from ours.
_FORMULA = re.compile(r"'*(?![+-](?:[0-9]++\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z)[=+\-@\t\r]")


def escape(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
