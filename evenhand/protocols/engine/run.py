"""What all the conversations of one engine share."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from evenhand.core.errors import EvenhandError
from evenhand.core.models import Model
from evenhand.protocols.engine.accounts import Accounts
from evenhand.protocols.engine.budget import Budget
from evenhand.protocols.engine.notebook import BatchNotebook, owed
from evenhand.transcript import TranscriptWriter


@dataclass(eq=False, slots=True)
class Lane:
    """The queue for one model."""

    model: Model
    backend: str
    """The model's fingerprint."""
    slots: asyncio.Semaphore
    load: int = 0
    """Calls in flight, and calls waiting for a slot."""
    delivering: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def hungry(self) -> bool:
        return self.load < 2 * self.model.concurrency


class Run:
    def __init__(
        self,
        id: str,
        transcript: TranscriptWriter,
        *,
        seed: int,
        retry_refused: bool,
        max_calls: int | None,
        max_cost: float | None,
    ) -> None:
        self.id = id
        self.transcript = transcript
        self.seed = seed
        self.retry_refused = retry_refused
        self.accounts = Accounts(transcript.reader.spending())
        capped = max_calls is not None or max_cost is not None
        self.budget = Budget(max_calls, max_cost, self.accounts, owed(transcript.reader)) if capped else None
        self.stopped: EvenhandError | None = None
        """Why no further call may start."""
        self.changed = asyncio.Event()
        """Set whenever there may be room for another conversation."""
        self.answered: list[str] = []
        """The keys of the questions answered since the engine opened."""
        self._lanes: dict[int, Lane] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def lane(self, model: Model) -> Lane:
        if id(model) not in self._lanes:
            async with self.lock(f"model {id(model)}"):
                if id(model) not in self._lanes:
                    backend = await model.identify()
                    if model.price:
                        self.accounts.learn_price(model.name, model.price)
                    self._lanes[id(model)] = Lane(model, backend, asyncio.Semaphore(model.concurrency))
        return self._lanes[id(model)]

    async def deliver(self, lanes: Iterable[Lane]) -> None:
        """One model's error is not kept for a day by another's batch, which the next run picks up."""
        tasks = [asyncio.create_task(self._deliver(lane)) for lane in lanes]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _deliver(self, lane: Lane) -> None:
        async with lane.delivering:
            await lane.model.deliver(BatchNotebook(self.transcript, self.id, lane.backend))

    def lock(self, key: str) -> asyncio.Lock:
        """Merges identical work: the first holder does it, and the rest find it done."""
        return self._locks.setdefault(key, asyncio.Lock())

    def stop(self, reason: EvenhandError) -> None:
        self.stopped = self.stopped or reason
        self.changed.set()

    async def close(self) -> None:
        for lane in self._lanes.values():
            await lane.model.close()
