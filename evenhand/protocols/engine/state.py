"""What all the conversations of one engine share."""

import asyncio
from collections.abc import Iterable
from functools import cached_property
from weakref import WeakValueDictionary

from evenhand.core.errors import EvenhandError
from evenhand.core.models import Model
from evenhand.core.versions import LATEST, in_use
from evenhand.protocols.engine.accounts import Accounts
from evenhand.protocols.engine.batch_log import RecordedBatchLog
from evenhand.protocols.engine.budget import Budget
from evenhand.protocols.engine.model_queue import ModelQueue
from evenhand.transcript import TranscriptWriter
from evenhand.transcript.batches import owed


class RunState:
    """The transcript, the budget and the models' queues of an open engine."""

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
        earlier = transcript.reader.runs()
        self.versions = earlier[0].versions if earlier else {part: in_use(part) for part in LATEST}
        self.accounts = Accounts(transcript.reader.spending())
        capped = max_calls is not None or max_cost is not None
        self.budget = Budget(max_calls, max_cost, self.accounts, self.owed) if capped else None
        self.stopped: EvenhandError | None = None
        """Why no further call may start."""
        self.changed = asyncio.Event()
        """Set whenever there may be room for another conversation."""
        self.answered: list[str] = []
        """The keys of the questions answered since the engine opened."""
        self._queues: dict[int, ModelQueue] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @cached_property
    def owed(self) -> dict[str, float]:
        """By key, the highest cost of each call that waits in a batch. The budget keeps it up to date."""
        return owed(self.transcript.reader)

    @cached_property
    def last_success(self) -> int:
        """Where in the transcript the last conversation of an earlier run ended well."""
        return self.transcript.reader.last_success(self.transcript.opened_at)

    async def queue(self, model: Model) -> ModelQueue:
        if id(model) not in self._queues:
            async with self.lock(f"model {id(model)}"):
                if id(model) not in self._queues:
                    backend = await model.identify()
                    if model.price:
                        self.accounts.learn_price(model.name, model.price)
                    batch_log = RecordedBatchLog(self.transcript, self.id, backend)
                    self._queues[id(model)] = ModelQueue(model, backend, batch_log)
        return self._queues[id(model)]

    async def deliver(self, queues: Iterable[ModelQueue]) -> None:
        """One model's error is not kept for a day by another's batch, which the next run picks up."""
        tasks = [asyncio.create_task(self._deliver(queue)) for queue in queues]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _deliver(self, queue: ModelQueue) -> None:
        async with queue.delivering:
            if queue.watch.is_failing:
                raise queue.watch.stop()
            await queue.model.deliver(queue.batch_log)

    def lock(self, key: str) -> asyncio.Lock:
        """Merges identical work: the first holder does it, and the rest find it done."""
        return self._locks.setdefault(key, asyncio.Lock())

    def stop(self, reason: EvenhandError) -> None:
        self.stopped = self.stopped or reason
        self.changed.set()

    async def close(self) -> None:
        for queue in self._queues.values():
            await queue.model.close()
