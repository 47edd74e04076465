"""How much memory this process can still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""Where versions 2 and 1 of Linux's control groups give the cap, the use, and the cache that can be freed."""


def available_memory() -> int:
    """The free bytes, within any cap on this process."""
    import psutil

    free, process = psutil.virtual_memory().available, psutil.Process()
    cap = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else None
    if cap is not None and cap != psutil.RLIM_INFINITY:
        free = min(free, cap - process.memory_info().vms)
    return int(min([free, *_free_in_cgroups()]))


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
