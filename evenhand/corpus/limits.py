"""Limits on the size of input. Each is far above ordinary use, and is checked before any work."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evenhand.core.errors import UsageError

MAX_BYTES = 2_000_000_000
"""Of a file, and of a compressed one's contents."""
_MEMORY_PER_BYTE = 10
_ALWAYS_FITS = 1_000_000
MAX_CHARACTERS = 1_000_000
"""Of one text."""
MAX_DEPTH = 50
"""Of lists and objects within one value."""
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""Where versions 2 and 1 of Linux's control groups give the cap, the use, and the cache that can be freed."""


def max_file_bytes() -> int:
    """The largest file that can be read now. Reading one takes several times its size in memory."""
    import psutil

    free, process = psutil.virtual_memory().available, psutil.Process()
    cap = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else None
    if cap is not None and cap != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return min(MAX_BYTES, int(min([free, *_free_in_cgroups()])) // _MEMORY_PER_BYTE)


def _free_in_cgroups() -> Iterator[int]:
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
