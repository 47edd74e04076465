"""The version of each built-in role, prompt, preset and output layout.

A folder keeps the versions that it began with, so that it resumes without paying again. To change what a
part sends or writes, raise its number here, and keep what the old version needs as data.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

LATEST = {
    "annotate outputs": 1,
    "augment outputs": 1,
    "debias outputs": 1,
    "explain outputs": 1,
    "predict outputs": 1,
}

_IN_USE: ContextVar[Mapping[str, int]] = ContextVar("versions", default=LATEST)


def in_use(part: str) -> int:
    """The version of a part in the folder that is being run. A folder that lists none has the first."""
    return _IN_USE.get().get(part, 1)


@contextmanager
def using(versions: Mapping[str, int]) -> Iterator[None]:
    """Make `in_use` answer with a folder's versions, in this task and in those that it starts."""
    token = _IN_USE.set(versions)
    try:
        yield
    finally:
        _IN_USE.reset(token)
