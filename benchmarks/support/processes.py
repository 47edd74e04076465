"""Fresh processes, in which one measurement leaves nothing behind for the next."""

import multiprocessing
import resource
import sysconfig
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

SPAWN = multiprocessing.get_context("spawn")
EVENHAND = Path(sysconfig.get_path("scripts"), "evenhand")


def in_fresh_process(function: Callable[..., T], *arguments: object) -> T:
    """Not a pool, because shared memory can be handed over only as a process starts."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=_send_result, args=(theirs, function, *arguments))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        raise SystemExit("A measurement failed; its error is above.") from None
    finally:
        process.join()


def _send_result(parent: Connection, function: Callable[..., object], *arguments: object) -> None:
    parent.send(function(*arguments))


def peak_mb() -> float:
    """Of this process alone: on Linux, `getrusage` starts from the peak of the process that began it."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
