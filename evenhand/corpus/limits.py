"""How much input is taken. Each limit is far above what people bring, and is checked before any work."""

from evenhand.core.errors import UsageError

MOST_BYTES = 2_000_000_000
"""Of a file, and of a compressed one's contents."""
_MEMORY_A_BYTE = 10
_ALWAYS_FITS = 1_000_000
MOST_CHARACTERS = 1_000_000
"""Of one text."""
MOST_DEPTH = 50
"""Of lists and objects within one value."""


def most_bytes() -> int:
    """The largest file that can be read now. Reading one takes several times its size in memory."""
    import psutil

    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return min(MOST_BYTES, int(free) // _MEMORY_A_BYTE)


def check_size(size: int, name: str, most: int | None = None) -> None:
    if (size > _ALWAYS_FITS and size > (most := most or most_bytes())) or size > MOST_BYTES:
        raise too_large(name, most or MOST_BYTES)


def too_large(name: str, most: int) -> UsageError:
    why = "" if most == MOST_BYTES else ", which is all that the free memory allows"
    return UsageError(
        f"{name} holds over {most:,} bytes{why}; split it, and score the later parts with --extend."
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
