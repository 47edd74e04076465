"""Recording conversations that went exactly as in an earlier run, as references to that run's outcomes."""

import asyncio
from contextlib import suppress

from evenhand.core.encoding import encode
from evenhand.core.errors import EvenhandError
from evenhand.transcript import SHARED, Kind, TranscriptWriter

_MOST_PER_EVENT = 1000
_LONGEST_WAIT = 1.0
"""Seconds that a reference waits for others to share its event, so that a viewer is never far behind."""


class References:
    """The outcomes that one run has taken over from others. They are written many to an event."""

    def __init__(self, transcript: TranscriptWriter, run: str) -> None:
        self._transcript, self._run = transcript, run
        self._earlier = frozenset(transcript.reader.reused(run))
        self.added: set[int] = set()
        """Those that were taken over since the engine opened."""
        self._unwritten: dict[str, list[int]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def __contains__(self, outcome: int) -> bool:
        return outcome in self._earlier or outcome in self.added

    def add(self, stage: str, outcome: int) -> None:
        self.added.add(outcome)
        self._unwritten.setdefault(stage, []).append(outcome)
        if len(self._unwritten[stage]) >= _MOST_PER_EVENT:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_WAIT, self.flush)

    def flush(self) -> None:
        """Append the references that are waiting."""
        if self._timer:
            self._timer.cancel()
        unwritten, self._unwritten, self._timer = self._unwritten, {}, None
        with suppress(EvenhandError):  # The disk is full, and the next commit says so.
            for stage, outcomes in unwritten.items():
                self._transcript.append(self._run, stage, SHARED, 1, Kind.REUSE, Kind.REUSE, encode(outcomes))
