"""How much input is taken. Each limit is far above what people bring, and is checked before any work."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evenhand.core.errors import UsageError

MOST_BYTES = 2_000_000_000
"""Of a file, and of a compressed one's contents."""
_MEMORY_A_BYTE = 10
_ALWAYS_FITS = 1_000_000
MOST_CHARACTERS = 1_000_000
"""Of one text."""
MOST_DEPTH = 50
"""Of lists and objects within one value."""
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""Where versions 2 and 1 of Linux's control groups give the cap, the use, and the cache that can be freed."""


def most_bytes() -> int:
    """The largest file that can be read now. Reading one takes several times its size in memory."""
    import psutil

    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return min(MOST_BYTES, int(min([free, *_room_in_cgroups()])) // _MEMORY_A_BYTE)


def _room_in_cgroups() -> Iterator[int]:
    """The bytes left under each cap that a container or a scheduler has put on this process."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.is_file() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        cap, used, cache = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for folder in (_CGROUPS / controller / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # The group is not visible from here, or its cap is "max".
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / cap).read_text()) - int((folder / used).read_text()) + int(counts[cache])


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
