"""What all the conversations of one engine share."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from evenhand.core.encoding import digest, encode
from evenhand.core.errors import EvenhandError
from evenhand.core.models import Model
from evenhand.protocols.engine.budget import Accounts, Budget
from evenhand.protocols.engine.model_queue import ModelQueue
from evenhand.protocols.engine.paying_again import RepaymentGuard
from evenhand.protocols.engine.references import References
from evenhand.transcript import SHARED, Kind, TranscriptWriter
from evenhand.transcript.batches import owed, read_batch_log
from evenhand.transcript.records import RecordedRun


@dataclass(frozen=True)
class RecordedBatchLog:
    transcript: TranscriptWriter
    run: str
    backend: str

    def read(self) -> list[dict[str, Any]]:
        return read_batch_log(self.transcript.reader, self.backend)

    async def write(self, entry: dict[str, Any]) -> None:
        key = Kind.BATCH.key(self.backend)
        self.transcript.append(self.run, "", SHARED, 1, Kind.BATCH, key, encode(entry))
        await self.transcript.commit()


class RunState:
    """The transcript, the budget and the models' queues of an open engine."""

    def __init__(
        self,
        run: RecordedRun,
        transcript: TranscriptWriter,
        *,
        changes: Mapping[int, str],
        pay_again: bool,
        retry_refused: bool,
        max_calls: int | None,
        max_cost: float | None,
    ) -> None:
        self._described = run
        self.transcript = transcript
        self.seed = run.seed
        self.retry_refused = retry_refused
        self.first_id = run.id
        """The id that the seed and the settings give. `id` differs from it once a run has branched."""
        self.can_branch = "workflow" not in run.settings  # A workflow's settings describe its agents.
        self.id = self._latest_branch() if self.can_branch else run.id
        self._found: list[int] = []
        self.references = References(transcript, self.id)
        self.repayment = RepaymentGuard(
            transcript, replace(run, id=self.id), changes, pay_again=pay_again, retry_refused=retry_refused
        )
        self.accounts = Accounts(transcript.reader.spending())
        capped = max_calls is not None or max_cost is not None
        self.budget = Budget(max_calls, max_cost, self.accounts, self.owed) if capped else None
        self.stopped: EvenhandError | None = None
        """Why no further call may start."""
        self.changed = asyncio.Event()
        """Set whenever there may be room for another conversation."""
        self.answered: list[str] = []
        """The keys of the questions answered since the engine opened."""
        self.reply_types: dict[tuple[str, str, str], tuple[Any, str]] = {}
        """By stage, agent and name, the type of reply that was last declared, and its record."""
        self._queues: dict[int, ModelQueue] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def record_start(self) -> None:
        run = self._described
        body = {"version": run.version, "seed": run.seed, "settings": run.settings}
        body["workflow_version"] = run.workflow_version
        if self.id != self.first_id:
            body["branch_of"] = self.first_id
        self.transcript.append(self.id, "", SHARED, 1, Kind.RUN, Kind.RUN, encode(body))

    def note_found(self, seq: int) -> None:
        """Note an event that was not written since the run has it already. A branch needs its own copy."""
        if self.can_branch:
            self._found.append(seq)

    def branch(self) -> None:
        """Go on as a new run, since the program has changed. What it has done so far is copied there."""
        transcript, old = self.transcript, self.id
        condition = "seq > ? OR seq IN (SELECT value FROM json_each(?))"
        pending = transcript.pending()
        saved = transcript.reader.events(condition, transcript.opened_at, encode(self._found))
        events = {event.seq: event for event in (*saved, *pending)}
        self.references.flush()
        self.id, self.can_branch = digest(old, transcript.opened_at)[:12], False
        self.references = References(transcript, self.id)
        self.record_start()
        for _, event in sorted(events.items()):
            is_note = event.conversation == SHARED and event.kind not in tuple(Kind)
            if is_note or event.kind in (Kind.MESSAGE, Kind.OUTCOME, Kind.REPLY_TYPE, Kind.RULED_BY):
                place = event.stage, event.conversation, event.attempt
                transcript.append(self.id, *place, event.kind, event.key, event.body)

    def _latest_branch(self) -> str:
        sql = """SELECT run FROM entries WHERE conversation = '' AND key = 'run'
            AND body ->> '$.branch_of' = ? ORDER BY seq DESC LIMIT 1"""
        return next((run for (run,) in self.transcript.reader.query(sql, self.first_id)), self.first_id)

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
