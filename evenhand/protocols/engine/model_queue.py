"""The queue in which calls wait for one model."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from evenhand.core.calls import Call
from evenhand.core.models import BatchLog, Model
from evenhand.protocols.engine.failure_watch import FailureWatch

_GROWTH, _MOST_GROWTH = 4, 16
_COMMON_SHARE = 0.1
"""Where fewer replies than this are cut off, only those calls are given a higher limit."""


class ReplyTokenLimit:
    """Raises `max_tokens` on one model's structured calls, once their replies keep being cut off."""

    def __init__(self) -> None:
        self._tokens = self._accepted = 0
        self._most = 0
        """A multiple of the first call's cap, since a model that never ends would take any limit."""
        self._replies = self._cut_off = 0

    def enlarged(self, call: Call) -> Call:
        if call.schema is None or self._tokens <= call.max_tokens:
            return call
        return replace(call, sampling={**call.sampling, "max_tokens": self._tokens})

    def note_reply(self, sent: Call, *, cut_off: bool) -> None:
        self._accepted = max(self._accepted, sent.max_tokens)
        if sent.schema is None or sent.max_tokens < self._tokens:  # It was sent before the last change.
            return
        self._replies += 1
        self._cut_off += cut_off
        self._most = self._most or _MOST_GROWTH * sent.max_tokens
        if cut_off and self._cut_off >= _COMMON_SHARE * self._replies:
            self._tokens, self._replies, self._cut_off = min(_GROWTH * sent.max_tokens, self._most), 0, 0

    def lower_after(self, sent: Call) -> bool:
        """After an enlarged call failed: whether the limit may be the cause. If so, it is lowered."""
        if sent.max_tokens <= self._accepted:
            return False
        self._tokens = self._most = min(self._tokens, self._accepted)
        return True


_LONGEST_TRIAL = 10.0
"""Seconds after which a model gets its full number of calls, even if none has been answered."""


class ModelQueue:
    """Bounds the calls in flight to one model, and holds what the run has learnt about it."""

    def __init__(self, model: Model, backend: str, batch_log: BatchLog) -> None:
        self.model = model
        self.backend = backend
        """The model's fingerprint."""
        self.batch_log = batch_log
        self.load = 0
        """Calls in flight, and calls waiting for a slot."""
        self.delivering = asyncio.Lock()
        self.watch = FailureWatch(model.name)
        self.reply_limit = ReplyTokenLimit()
        self.earlier_caps: Sequence[int | None] | None = None
        """The `max_tokens` of earlier runs' calls, once they have been looked up."""
        self._in_flight, self._numbers = 0, count()
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._trial: asyncio.TimerHandle | None = None
        self._slots = (
            model.concurrency
            if model.batch
            else min(model.trial_calls or model.concurrency, model.concurrency)
        )

    @cached_property
    def batch_collector(self) -> Model | None:
        return self.model.batch_collector()

    @property
    def is_short(self) -> bool:
        return self.load < 2 * self.model.concurrency

    async def enter(self, *, first_in_line: bool) -> int:
        """Wait for a slot, and return the call's number. Retries go first, so that they end early."""
        loop = asyncio.get_running_loop()
        if self._trial is None and self._slots < self.model.concurrency:
            self._trial = loop.call_later(_LONGEST_TRIAL, self.end_trial)
        turn = loop.create_future()
        (self._waiting.appendleft if first_in_line else self._waiting.append)(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise
        return next(self._numbers)

    def leave(self) -> None:
        self._in_flight -= 1
        self._admit()

    def end_trial(self) -> None:
        self._slots = self.model.concurrency
        self._admit()

    def note(self, number: int, error: str | None) -> None:
        """Count a conversation's success or failure with this model."""
        self.watch.note(number, error)
        self._admit()

    def _admit(self) -> None:
        # A model that seems to fail gets no further call until those in flight have landed.
        while self._waiting and self._in_flight < self.watch.most_in_flight(self._slots):
            if not (turn := self._waiting.popleft()).done():
                self._in_flight += 1
                turn.set_result(None)
