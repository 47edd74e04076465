"""Limits on the size of input. Each is far above ordinary use, and is checked before any work."""

from evenhand.compute.memory import available_memory
from evenhand.core.errors import UsageError

MAX_BYTES = 2_000_000_000
"""Of a file, and of a compressed one's contents."""
_MEMORY_PER_BYTE = 10
_ALWAYS_FITS = 1_000_000
MAX_CHARACTERS = 1_000_000
"""Of one text."""
MAX_DEPTH = 50
"""Of lists and objects within one value."""


def max_file_bytes() -> int:
    """The largest file that can be read now. Reading one takes several times its size in memory."""
    return min(MAX_BYTES, available_memory() // _MEMORY_PER_BYTE)


def check_size(size: int, name: str, limit: int | None = None) -> None:
    """Refuse a size over the limit, which by default follows the free memory."""
    if size <= min(_ALWAYS_FITS, MAX_BYTES):
        return
    limit = limit or max_file_bytes()
    if size > limit:
        why = "" if limit == MAX_BYTES else ", which is all that the free memory allows"
        raise UsageError(
            f"{name} holds over {limit:,} bytes{why}; split it, and score the later parts with --extend."
        )


def check_length(text: str, row: int, name: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"Row {row} of {name} has a text of {len(text):,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}; split it over several rows."
        )


def check_depth(value: object, where: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not nested:
            return
        level = [part for each in nested for part in each]
    raise too_deep(where)


def too_deep(where: str) -> UsageError:
    return UsageError(f"{where} is nested over {MAX_DEPTH} levels deep; flatten it.")
