"""How much input is taken. Each limit is far above what people bring, and is checked before any work."""

from evenhand.core.errors import UsageError

MOST_BYTES = 2_000_000_000
"""Of a file, and of a compressed one's contents."""
MOST_CHARACTERS = 1_000_000
"""Of one text."""
MOST_DEPTH = 50
"""Of lists and objects within one value."""


def check_size(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise UsageError(
            f"{name} holds over {MOST_BYTES:,} bytes; split it, and score the later parts with --extend."
        )


def check_length(text: str, row: int, name: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise UsageError(
            f"Row {row} of {name} has a text of {len(text):,} characters, and the limit is "
            f"{MOST_CHARACTERS:,}; split it over several rows."
        )


def check_depth(value: object, where: str) -> None:
    level = [value]
    for _ in range(MOST_DEPTH + 1):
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
    return UsageError(f"{where} is nested over {MOST_DEPTH} levels deep; flatten it.")
