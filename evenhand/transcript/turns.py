"""The lock that gives a folder one writer, and taking turns at it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

import filelock

from evenhand.core.logs import get_logger

_TRIES_BEFORE_A_WORD = 20


class _Writer(Protocol):
    @property
    def is_outdated(self) -> bool: ...

    async def commit(self) -> None: ...


class Turns:
    """One command's turns at a folder that it shares with others, such as a chat and `fair predict`.

    A writer that is opened during a turn relies on the turn's lock. It may stay open for later turns,
    until it is outdated, and must append nothing in between.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.writer: _Writer | None = None

    @property
    def is_outdated(self) -> bool:
        """Whether another command has written since the open writer last did."""
        return self.writer is not None and self.writer.is_outdated

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """Wait for the folder's lock, and hold it until all that was appended is committed."""
        with ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                # Whoever waits holds a second lock, so that a command with many turns cannot keep it out.
                with await self._wait_for(".next.lock"):
                    stack.enter_context(await self._wait_for(".lock"))
            except OSError:
                pass  # The writer takes the lock itself, and says what is wrong with the folder.
            else:
                stack.callback(_taken.reset, _taken.set(self))
            yield
            if self.writer:
                await self.writer.commit()

    async def _wait_for(self, name: str) -> AbstractContextManager[object]:
        tries = 0
        while True:
            try:
                return folder_lock(self.folder, name).acquire()
            except filelock.Timeout:
                tries += 1
                if tries == _TRIES_BEFORE_A_WORD:
                    get_logger().warning(f"Waiting for the other command that is writing to {self.folder}.")
                await asyncio.sleep(0.1)


_taken: ContextVar[Turns | None] = ContextVar("turns", default=None)


def unused_turn(folder: Path) -> Turns | None:
    """The turn that the caller has taken at this folder, unless it has a writer already."""
    turns = _taken.get()
    return turns if turns and turns.folder == folder and turns.writer is None else None


def folder_lock(folder: Path, name: str = ".lock") -> filelock.BaseFileLock:
    return filelock.FileLock(folder / name, timeout=0, thread_local=False)
