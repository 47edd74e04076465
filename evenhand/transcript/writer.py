"""Appending to a transcript, with group commit."""

import asyncio
import sqlite3
import time
from collections import deque
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Self

import aiosqlite
import filelock

from evenhand.core.errors import EvenhandError, RunStopped, UsageError
from evenhand.transcript import parts, schema
from evenhand.transcript.events import ARCHIVE, Event
from evenhand.transcript.reader import Transcript
from evenhand.transcript.turns import folder_lock, unused_turn

_ROWS_PER_COMMIT = 1000  # Keeps a statement under SQLite's limit of 32,766 variables.
# Keys are random, so each commit touches pages all over the index: keep them cached, and checkpoint seldom.
_PRAGMAS = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 8192;
"""
_STORED = (*Event._fields, "hash", *parts.COLUMNS)
_ROW = f"({', '.join('?' * len(_STORED))})"
_NOTHING = parts.Repeated()


class TranscriptWriter:
    """The one writer of a folder's transcript.

    `append` only queues an event. Whatever queues up while one commit is on its way to the disk
    goes out together in the next, so a busy run pays for few syncs and an idle one waits for none.
    """

    reader: Transcript
    """Look-ups by key take microseconds, less than a hop to aiosqlite's thread, so they stay on the loop."""
    opened_at: int
    """The `seq` of the last event that was there before this writer."""
    _hash: str

    def __init__(self, folder: Path) -> None:
        self.path = folder / schema.FILE_NAME
        self._queue: list[tuple[Event, parts.Repeated]] = []
        self._inserting: list[tuple[Event, parts.Repeated]] = []
        self._parts = parts.Parts()
        self._waiters: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._flusher: asyncio.Task[None] | None = None
        self._failure: EvenhandError | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            try:
                self._lock_folder(stack)
                connecting = aiosqlite.connect(self.path, isolation_level=None, cached_statements=0)
                self._db = await stack.enter_async_context(connecting)
                await self._migrate()
                self.reader = stack.enter_context(Transcript(self.path.parent))
            except (OSError, sqlite3.Error) as error:
                raise self._explain(error) from error
            self.opened_at, self._hash = self.reader.last()
            self._appended = self._committed = self.opened_at
            self._resources = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._resources:
            with suppress(EvenhandError):  # Whoever relied on these events has been told already.
                await self.commit()

    def append(
        self,
        run: str,
        stage: str,
        conversation: str,
        attempt: int,
        kind: str,
        key: str,
        body: str,
        repeated: parts.Repeated = _NOTHING,
    ) -> int:
        """Queue an event, and return its `seq`."""
        if self._failure:
            raise self._failure
        self._appended += 1
        now = round(time.time(), 3)
        self._queue.append(
            (Event(self._appended, now, run, stage, conversation, attempt, kind, key, body), repeated)
        )
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return self._appended

    @property
    def is_outdated(self) -> bool:
        """Whether another writer has appended since this one did, as it can between `Turns`."""
        return self.reader.last()[0] > self._appended

    def pending(self) -> list[Event]:
        """The events that were appended and that `reader` may not see yet."""
        return [event for event, _ in (*self._inserting, *self._queue)]

    async def commit(self) -> None:
        """Return once everything appended so far is on the disk."""
        if self._failure:
            raise self._failure
        if self._committed < self._appended:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append((self._appended, waiter))
            await waiter

    def _lock_folder(self, stack: AsyncExitStack) -> None:
        folder = self.path.parent
        if turns := unused_turn(folder):
            turns.writer = self
            stack.callback(setattr, turns, "writer", None)
            return
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(folder_lock(folder))
        except filelock.Timeout:
            raise UsageError(
                f"Another run is writing to {folder}; wait for it to end, or choose another folder."
            ) from None

    async def _migrate(self) -> None:
        [row] = await self._db.execute_fetchall(schema.VERSION_QUERY)
        version = schema.check_version(self.path, *row)
        marker = "SELECT 1 FROM events WHERE conversation = '' AND key = ?"
        if version and await self._db.execute_fetchall(marker, [ARCHIVE]):
            raise UsageError(f"{self.path.parent} is a published archive; give the run a folder of its own.")
        await self._db.executescript(_PRAGMAS)
        await self._db.executescript(schema.upgrade_script(version))

    async def _flush(self) -> None:
        try:
            while self._queue:
                events, self._queue = self._queue[:_ROWS_PER_COMMIT], self._queue[_ROWS_PER_COMMIT:]
                self._inserting = events
                await self._insert(events)
                self._committed = events[-1][0].seq
                while self._waiters and self._waiters[0][0] <= self._committed:
                    if not (waiter := self._waiters.popleft()[1]).done():
                        waiter.set_result(None)
        except Exception as error:  # Whatever it was, nobody may be left waiting for ever.
            self._failure = self._explain(error)
            for _, waiter in self._waiters:
                if not waiter.done():
                    waiter.set_exception(self._failure)
        finally:
            self._flusher = None

    async def _insert(self, events: list[tuple[Event, parts.Repeated]]) -> None:
        values: list[object] = []
        for event, repeated in events:
            self._hash = event.link(self._hash)
            body, ids = self._parts.take_out(event.body, repeated)
            values += (*event[:-1], body, bytes.fromhex(self._hash), *ids)
        # Not executemany, which would win the GIL back from a busy event loop once for every row.
        if new := [value for part in self._parts.new.items() for value in part]:
            self._parts.new.clear()
            rows = ", ".join(["(?, ?)"] * (len(new) // 2))
            await self._db.execute_fetchall(f"INSERT OR IGNORE INTO parts VALUES {rows}", new)
        rows = ", ".join([_ROW] * len(events))
        await self._db.execute_fetchall(f"INSERT INTO entries ({', '.join(_STORED)}) VALUES {rows}", values)

    def _explain(self, error: Exception) -> EvenhandError:
        if isinstance(error, sqlite3.DatabaseError) and schema.is_foreign(error):
            return schema.not_a_transcript(self.path)
        if isinstance(error, PermissionError | FileExistsError | NotADirectoryError):
            return UsageError(f"{self.path.parent} is not a folder that can be written to; choose another.")
        return RunStopped(f"Could not write {self.path} ({error}); free some disk space and run again.")
