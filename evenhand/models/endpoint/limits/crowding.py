"""Fewer calls in flight, for a server whose calls share one context and overflow it together."""

import asyncio
import math
from collections import deque
from dataclasses import dataclass

_ROUNDS_BEFORE_GROWTH = 8
"""The limit grows by one once this many times its number of calls have passed without an overflow."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One attempt's passage through the gate."""

    number: int
    found_empty: bool


class Gate:
    """Admits attempts in order. It has no limit until the server overflows. For use in one event loop."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._in_flight = self._entered = self._passed = self._lowered_at = 0
        self._is_reserved = False
        self._waiting: deque[tuple[asyncio.Future[Entry], bool]] = deque()

    async def enter(self, *, alone: bool) -> Entry:
        """Wait for room, or with `alone` for the whole server."""
        if not self._waiting and self._has_room(alone):
            return self._admit(alone)
        turn: asyncio.Future[Entry] = asyncio.get_running_loop().create_future()
        self._waiting.append((turn, alone))
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.cancelled():
                self._admit_waiting()
            else:
                self.leave(turn.result(), overflowed=False)
            raise

    def was_alone(self, entry: Entry) -> bool:
        """Whether no other attempt has been in flight beside this one. Ask before it leaves."""
        return entry.found_empty and entry.number == self._entered

    def leave(self, entry: Entry, *, overflowed: bool) -> None:
        if not overflowed:
            self._passed += 1
            if self._passed >= _ROUNDS_BEFORE_GROWTH * self.limit:
                self.limit, self._passed = self.limit + 1, 0
        # Attempts that were sent before the last change fail together, and count as one overflow.
        elif entry.number > self._lowered_at and not self.was_alone(entry):
            self.limit = max(min(self._in_flight, self.limit) // 2, 1)
            self._lowered_at, self._passed = self._entered, 0
        self._in_flight -= 1
        self._is_reserved = False
        self._admit_waiting()

    def _has_room(self, alone: bool) -> bool:
        return not self._is_reserved and self._in_flight < (1 if alone else self.limit)

    def _admit(self, alone: bool) -> Entry:
        self._entered += 1
        self._in_flight += 1
        self._is_reserved = alone
        return Entry(self._entered, found_empty=self._in_flight == 1)

    def _admit_waiting(self) -> None:
        while self._waiting:
            turn, alone = self._waiting[0]
            if not turn.done():
                if not self._has_room(alone):
                    return
                turn.set_result(self._admit(alone))
            self._waiting.popleft()
