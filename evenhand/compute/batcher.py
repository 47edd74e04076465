"""Turning many concurrent requests into a few batches, for a model that may be loaded when first needed."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Generic, TypeVar

from evenhand.compute.devices import is_out_of_memory
from evenhand.compute.sources import find_source
from evenhand.compute.worker import WORKER
from evenhand.core.errors import UsageError

In = TypeVar("In")
Out = TypeVar("Out")

_MAX_LENGTH_RATIO = 1.15
"""How many times longer than its shortest item a batch's longest may be. The difference is padding."""
_MAX_WAIT = 20.0
_CHARACTERS_PER_TOKEN = 4


@dataclass(eq=False, slots=True)
class _Request(Generic[In, Out]):
    item: In
    length: int
    result: Future[Out] = field(default_factory=Future)
    since: float = field(default_factory=time.monotonic)


class Batcher(Generic[In, Out]):
    """Runs `function` on the worker thread, over batches of the items that are waiting.

    `function` returns one result for each item, in order. If it raises, it is run again on parts of the
    batch, so that a bad item fails alone. A batch, padded to its longest item, holds at most `max_tokens`;
    an item longer than that goes by itself, and running out of memory lowers it. A batcher
    belongs to no event loop.

    With `padded` off, items of any length go together. With `patience`, a batch that has room waits until
    the worker has had no other job for that many seconds, since other jobs may bring it more items.
    """

    def __init__(
        self,
        function: Callable[[list[In]], Sequence[Out]],
        *,
        length: Callable[[In], int],
        max_tokens: int = 2048,
        padded: bool = True,
        patience: float = 0.0,
    ) -> None:
        self._function = function
        self._length = length
        self._max_tokens = max_tokens
        self._padded = padded
        self._patience = patience
        self._waiting: list[_Request[In, Out]] = []
        self._is_scheduled = False
        self._last_ran = 0.0
        self._lock = threading.Lock()

    async def submit(self, item: In) -> Out:
        """Wait for an item's result. If cancelled before its batch begins, the item is skipped."""
        request: _Request[In, Out] = _Request(item, max(1, self._length(item)))
        with self._lock:
            self._waiting.append(request)
        try:
            await asyncio.sleep(0)  # Lets the other tasks that are ready join this batch.
            self._schedule()
            return await asyncio.wrap_future(request.result)
        finally:
            request.result.cancel()

    def _schedule(self) -> None:
        with self._lock:
            if self._waiting and not self._is_scheduled:
                self._is_scheduled = True
                WORKER.submit(self._run_next_batch)

    def _run_next_batch(self) -> None:
        """Run one batch, then go to the back of the worker's queue."""
        if self._patience and self._has_room() and WORKER.gets_work_within(self._patience):
            WORKER.submit(self._run_next_batch)
            return
        with self._lock:
            self._is_scheduled = False
            waiting = [request for request in self._waiting if not request.result.cancelled()]
            batch = self._choose(waiting) if waiting else []
            taken = set(batch)
            self._waiting = [request for request in waiting if request not in taken]
        batch = [request for request in batch if request.result.set_running_or_notify_cancel()]
        if batch:
            self._run(batch)
            self._last_ran = time.monotonic()
        self._schedule()

    def _has_room(self) -> bool:
        """Whether the batch has room and may wait on. With no limit, two batchers would wait for ever."""
        with self._lock:
            fresh = (
                bool(self._waiting)
                and time.monotonic() - max(self._waiting[0].since, self._last_ran) < _MAX_WAIT
            )
            return fresh and sum(request.length for request in self._waiting) < self._max_tokens

    def _choose(self, waiting: list[_Request[In, Out]]) -> list[_Request[In, Out]]:
        """Choose a batch: the oldest item, so that none starves, and those nearest to it in length."""
        if not self._padded:
            totals = accumulate(request.length for request in waiting)
            return waiting[: max(sum(total <= self._max_tokens for total in totals), 1)]
        oldest, *others = waiting
        batch = [oldest]
        shortest = longest = oldest.length
        for request in sorted(others, key=lambda other: abs(other.length - oldest.length)):
            low, high = min(shortest, request.length), max(longest, request.length)
            if high <= low * _MAX_LENGTH_RATIO and high * (len(batch) + 1) <= self._max_tokens:
                batch.append(request)
                shortest, longest = low, high
        return batch

    def _run(self, batch: list[_Request[In, Out]]) -> None:
        try:
            results = list(zip(batch, self._function([request.item for request in batch]), strict=True))
        except Exception as error:
            if len(batch) == 1:
                batch[0].result.set_exception(error)
                return
            if is_out_of_memory(error):
                self._max_tokens = min(self._max_tokens, sum(request.length for request in batch) // 2)
        else:
            for request, result in results:
                request.result.set_result(result)
            return
        # Outside the handler, the failed batch's tensors are freed: halving also cures a lack of memory.
        middle = len(batch) // 2
        self._run(batch[:middle])
        self._run(batch[middle:])


class Deferred(Generic[In, Out]):
    """A model that is loaded at its first request. `load` runs on the worker thread, and may import torch."""

    def __init__(self, name: str, load: Callable[[str], Callable[[list[In]], Sequence[Out]]]) -> None:
        self._name = name
        self._load = load
        self._batcher: Batcher[In, Out] = Batcher(
            self._run, length=lambda item: len(str(item)) // _CHARACTERS_PER_TOKEN
        )

    @cached_property
    def fingerprint(self) -> str:
        return find_source(self._name, None).fingerprint

    async def __call__(self, item: In) -> Out:
        return await self._batcher.submit(item)

    @cached_property
    def _loaded(self) -> Callable[[list[In]], Sequence[Out]] | UsageError:
        try:
            return self._load(self._name)
        except UsageError as error:  # Kept, or every waiting request would try again.
            return error

    def _run(self, items: list[In]) -> Sequence[Out]:
        if isinstance(self._loaded, UsageError):
            raise self._loaded
        return self._loaded(items)
