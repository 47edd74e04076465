"""Cells that hold several coders' votes, as a list or as "1,1,0"."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from evenhand.corpus.records import cell as as_cell
from evenhand.corpus.table import Table

MAY_BE_ONE_NUMBER = re.compile(r"-?\d+,\d+|-?[1-9]\d{0,2}(,\d{3})+")
"""A number with a decimal comma, or with commas between its thousands."""
_SEPARATORS = (";", "|", ", ", ",")
_NAMES = ("annotators", "coders", "raters")
"""Columns that say who cast each of a cell's votes."""


def unpack(table: Table, cells: Sequence[str], is_label: Callable[[str], bool]) -> list[list[str]]:
    """The votes in each of a column's cells. A cell that is not clearly several labels stays whole."""
    votes = {cell: [cell] if is_label(cell) else split(cell) for cell in set(cells)}
    votes = {
        cell: parts if cell.strip().startswith("[") or all(map(is_label, parts)) else [cell]
        for cell, parts in votes.items()
    }
    packed = {cell for cell, parts in votes.items() if len(parts) > 1}
    doubtful = {cell for cell in packed if MAY_BE_ONE_NUMBER.fullmatch(cell.strip())}
    if doubtful and not _are_votes(table, cells, packed - doubtful, doubtful):
        votes |= {cell: [cell] for cell in doubtful}
    return [votes[cell] for cell in cells]


def voters(table: Table) -> list[list[str]]:
    """For each row, the names of those who cast its votes, if the table gives them."""
    column = next(filter(table.has, _NAMES), None)
    return [split(cell) for cell in table.column(column)] if column else [[] for _ in table.rows]


def split(cell: str) -> list[str]:
    """The parts of a list, in JSON or as Python or NumPy prints it, or of values with separators."""
    text = cell.strip()
    if text.startswith("[") and text.endswith("]"):
        return _list_items(text) or [""]
    separator = next((each for each in _SEPARATORS if each in text), None)
    return [part.strip() for part in text.split(separator)] if separator else [text]


def _list_items(text: str) -> list[str]:
    quoted = re.sub(
        r"'\s+'", "', '", text
    )  # NumPy puts no comma between strings, and Python would join them.
    for parse, source in ((json.loads, text), (ast.literal_eval, quoted)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [as_cell(_rating(item)) for item in parse(source)]
    inside = text[1:-1]
    return [part.strip() for part in inside.split("," if "," in inside else None)]


def _rating(item: object) -> object:
    """Label Studio's flat exports write a rating as [{"rating": 4}]."""
    return item.get("rating", item.get("number", item)) if isinstance(item, dict) else item


def _are_votes(table: Table, cells: Sequence[str], clear: set[str], doubtful: set[str]) -> bool:
    """Whether something shows that cells such as "3,5" are two votes."""
    if any(re.search(r"\w,\w", cell) and not cell.strip().startswith("[") for cell in clear):
        return True
    pairs = {cell.strip() for cell in doubtful}
    if "1,1" in pairs and len(pairs) > 1 and pairs <= {"0,0", "0,1", "1,0", "1,1"}:
        return True
    named = zip(cells, voters(table), strict=True)
    counts = [(len(split(cell)), len(names)) for cell, names in named if cell.strip()]
    return all(votes == names for votes, names in counts)
