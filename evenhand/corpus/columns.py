"""Telling which column holds the texts, and making room for the columns that we add."""

from collections.abc import Sequence
from itertools import islice

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.table import Table, folded, listed

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "sentences", "comment_text", "comment", "response", "content", "tweet"}
)
_AMBIGUOUS_NAMES = frozenset({"comment", "response", "content"})
"""These also head a coder's notes, or a yes or no."""
_SAMPLE = 200
_WORDS_OF_PROSE = 4


def find_text_column(table: Table) -> str:
    """The column of texts, when there is no doubt about it."""
    named = [name for name in table.columns if folded(name) in TEXT_NAMES]
    prose = [name for index, name in enumerate(table.columns) if _holds_prose(table, index)]
    if all(folded(name) in _AMBIGUOUS_NAMES and name not in prose for name in named):
        named += prose
    candidates = named or table.columns
    if len(candidates) > 1:
        raise UsageError(
            f"Cannot tell which column of {table.name} holds the texts: "
            f"pass --text-column with one of {listed(candidates)}."
        )
    return candidates[0]


def _holds_prose(table: Table, index: int) -> bool:
    values = islice((row[index] for row in table.rows if row[index].strip()), _SAMPLE)
    lengths = [len(value.split()) for value in values]
    return bool(lengths) and sum(lengths) >= _WORDS_OF_PROSE * len(lengths)


def joined_columns(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """The input's columns and then ours. One of theirs that clashes is kept as `<name>_input`."""
    reserved = {folded(name) for name in ours}
    taken = reserved | {folded(name) for name in theirs}
    header = []
    for name in theirs:
        kept = name
        if folded(name) in reserved:
            kept = unused_name(f"{name.strip()}_input", taken)
            taken.add(folded(kept))
            get_logger().warning(
                "An input column has the name of a result, so it is renamed", column=name, to=kept
            )
        header.append(kept)
    return [*header, *ours]


def unused_name(stem: str, taken: set[str]) -> str:
    """`stem`, with a number after it if that is needed to make it new."""
    name, number = stem, 1
    while folded(name) in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def distinct_columns(names: Sequence[str]) -> list[str]:
    """Make column names unique, for formats in which two columns cannot share one."""
    distinct: list[str] = []
    for name in names:
        distinct.append(
            unused_name(name, set(map(folded, [*names, *distinct]))) if name in distinct else name
        )
    return distinct
