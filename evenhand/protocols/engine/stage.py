"""One protocol mapped over one stream of items."""

import asyncio
import json
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from evenhand.core.encoding import digest, encode
from evenhand.core.errors import BudgetExceeded, ConversationError, Refusal, RunStopped, UsageError, Waiting
from evenhand.core.logs import get_logger
from evenhand.protocols.engine.admission import Admission
from evenhand.protocols.engine.budget import Spend
from evenhand.protocols.engine.calling import Caller
from evenhand.protocols.engine.conversation import Conversation
from evenhand.protocols.engine.conversation_log import ConversationLog
from evenhand.protocols.engine.model_queue import ModelQueue
from evenhand.protocols.engine.outcome import ItemT, Outcome, Question, ResultT, Status
from evenhand.protocols.engine.state import RunState

_GRACE = 10.0
"""Seconds that calls in flight get to land once a stage is stopped. They are paid for."""
_MOST_BATCHED = 200_000
"""Conversations that wait for one round of batches. Their calls are held in memory."""


class _Job(NamedTuple, Generic[ItemT]):
    item: ItemT
    position: int
    conversation: str
    encoded: str


@dataclass
class _Batched(Generic[ItemT]):
    """The conversations that have unwound until the next batch is answered."""

    jobs: list[_Job[ItemT]] = field(default_factory=list)
    held_back: list[_Job[ItemT]] = field(default_factory=list)
    queues: set[ModelQueue] = field(default_factory=set)
    awaits_release: bool = False

    @property
    def is_full(self) -> bool:
        # With nothing to collect yet, the calls that hold the budget may belong to later items.
        return bool(self.held_back and self.queues) or len(self.jobs) + len(self.held_back) >= _MOST_BATCHED

    def add(self, job: _Job[ItemT], caller: Caller) -> None:
        (self.jobs if caller.awaits else self.held_back).append(job)
        self.queues |= caller.awaits
        self.awaits_release |= caller.awaits_release


class Stage(Generic[ItemT, ResultT]):
    """The conversations of one `Engine.map`: it opens them, and yields their outcomes."""

    def __init__(
        self,
        run: RunState,
        name: str,
        protocol: Callable[[Conversation, ItemT], Awaitable[ResultT]],
        items: Iterable[ItemT],
        concurrency: int | None,
    ) -> None:
        self._run = run
        self._name = name
        self._protocol = protocol
        self._jobs = _jobs(items)
        self._admission = Admission(concurrency, run.budget)
        self._tasks: dict[asyncio.Task[None], Caller | None] = {}
        self._closing = False
        self._ended: deque[Outcome[ItemT, ResultT]] = deque()
        self._parked: dict[int, tuple[_Job[ItemT], set[str]]] = {}
        self._woken: deque[_Job[ItemT]] = deque()
        self._batched = _Batched[ItemT]()
        self._stalled_at: Spend | None = None
        self._bugs_logged: set[type[Exception]] = set()
        self._bad_input: Exception | None = None

    async def outcomes(self) -> AsyncIterator[Outcome[ItemT, ResultT]]:
        run, deadline = self._run, None
        while True:
            self._fill()
            if self._ended:
                outcome = self._ended.popleft()
                self._admission.closed(outcome.index)
                yield outcome
                continue
            if not self._tasks:
                if run.stopped or not (self._batched.jobs or self._batched.held_back):
                    break
                await self._deliver()
                continue
            if run.stopped and deadline is None and not isinstance(run.stopped, BudgetExceeded):
                deadline = asyncio.get_running_loop().call_later(_GRACE, self._cancel)
            run.changed.clear()
            await run.changed.wait()
        run.references.flush()
        await run.transcript.commit()
        if error := run.stopped or self._bad_input:
            raise error

    def wake(self, question: Question) -> None:
        """Run again any conversation that was waiting for this answer."""
        for position, (job, keys) in list(self._parked.items()):
            if question.key in keys:
                del self._parked[position]
                self._woken.append(job)
                self._run.changed.set()

    async def close(self) -> None:
        """Cancel every conversation. Calls in flight get to land, unless the caller is being cancelled."""
        self._closing = True
        for task, caller in self._tasks.items():
            if caller and caller.in_flight:
                caller.halted = True
            else:
                task.cancel()
        try:
            if self._tasks and not _this_task().cancelling():
                await asyncio.wait(self._tasks, timeout=_GRACE)
        finally:
            self._cancel()
            try:
                await asyncio.gather(*self._tasks, return_exceptions=True)
            finally:
                self._run.references.flush()

    async def _deliver(self) -> None:
        """Every open conversation waits for a batch: have it answered, and run them again from the record."""
        run, batched, self._batched = self._run, self._batched, _Batched()
        if run.budget and not (batched.queues or batched.awaits_release):
            # Replies taken since a call was held back may have made room. If none were, nothing will.
            if self._stalled_at == (spent := run.budget.spent()):
                run.stop(run.budget.exceeded())
            self._stalled_at = spent
        try:
            if batched.awaits_release:
                run.repayment.release(self._name)
            await run.deliver(batched.queues)
        except (UsageError, RunStopped) as error:
            run.stop(error)
        self._woken += batched.jobs
        self._woken += batched.held_back

    def _cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _fill(self) -> None:
        while not self._run.stopped and self._admission.has_room() and (job := self._next_job()):
            self._admission.opened(job.position)
            task = asyncio.create_task(self._converse(job))
            self._tasks[task] = None
            task.add_done_callback(self._forget)

    def _next_job(self) -> _Job[ItemT] | None:
        if self._batched.is_full and not self._woken:
            return None
        try:
            return self._woken.popleft() if self._woken else next(self._jobs, None)
        except Exception as error:  # The conversations already open get to finish first.
            self._bad_input = error
            return None

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        self._run.changed.set()
        if not task.cancelled() and (error := task.exception()):
            unexpected = RunStopped(f"The run could not go on: {error!r}")
            self._run.stop(error if isinstance(error, UsageError | RunStopped) else unexpected)

    async def _converse(self, job: _Job[ItemT]) -> None:
        run = self._run

        def placed(queue: ModelQueue) -> None:
            self._admission.placed(job.position, queue)
            run.changed.set()

        # Another stage may hold the same item, and its calls should be recalled rather than made twice.
        async with run.lock(job.conversation):
            answered, log = len(run.answered), ConversationLog(run, self._name, job.conversation, job.encoded)
            self._tasks[_this_task()] = caller = Caller(log, job.encoded, placed)
            try:
                outcome = await self._run_protocol(job, log, caller)
            finally:
                log.write_held()
            await run.transcript.commit()
        if keys := {question.key for question in outcome.questions}:
            if keys.isdisjoint(run.answered[answered:]):
                self._parked[job.position] = job, keys
            else:
                self._woken.append(job)
        self._admission.ended(job.position, caller.spend)
        if caller.needs_batch:
            self._parked.pop(job.position, None)
            self._admission.closed(job.position)
            self._batched.add(job, caller)
        else:
            self._ended.append(outcome)

    async def _run_protocol(
        self, job: _Job[ItemT], log: ConversationLog, caller: Caller
    ) -> Outcome[ItemT, ResultT]:
        talk = Conversation(log, caller)

        def end(
            status: Status, result: ResultT | None = None, error: Exception | None = None
        ) -> Outcome[ItemT, ResultT]:
            if caller.needs_batch:  # Whatever else went wrong, that reply is paid for and must be taken.
                status, result, error = "waiting", None, None
            if caller.awaits_release:  # It may never go on, and then the older run's outcome must stand.
                return Outcome(job.item, job.position, job.conversation, status)
            reason = f"{type(error).__name__}: {error}" if error else None
            seq = log.write_outcome(status, result, reason, retry=bool(error) and status != "refused")
            questions = tuple(talk.questions) if status == "waiting" else ()
            return Outcome(job.item, job.position, job.conversation, status, result, error, questions, seq)

        def failure() -> ConversationError | None:
            return next((error for error in talk.errors() if not isinstance(error, Refusal)), None)

        try:
            result = await self._protocol(talk, job.item)
            return end("done", result, failure() if talk.incomplete else None)
        except (UsageError, RunStopped):
            if failure():  # Or the next run would take these failures from the record, and not retry them.
                end("failed", error=failure())
            raise
        except Waiting:
            return end("waiting")
        except asyncio.CancelledError:
            if self._closing or _this_task().cancelling():
                raise
            return end("failed", error=RuntimeError("Something that the protocol awaited was cancelled."))
        except Exception as error:
            self._log(job, error)
            return end("refused" if isinstance(error, Refusal) else "failed", error=error)

    def _log(self, job: _Job[ItemT], error: Exception) -> None:
        if isinstance(error, ConversationError) or type(error) in self._bugs_logged:
            get_logger().info("A conversation failed", conversation=job.conversation, error=str(error))
        else:  # A bug in a protocol or an agent: show where, once.
            self._bugs_logged.add(type(error))
            get_logger().error(
                "A conversation raised an error", conversation=job.conversation, exc_info=error
            )


def _jobs(items: Iterable[ItemT]) -> Iterator[_Job[ItemT]]:
    """A conversation is known by its item's content, so reordering or adding items repeats no call."""
    seen: Counter[str] = Counter()
    for position, item in enumerate(items):
        try:
            encoded = encode(item)
            content = digest(
                json.dumps(json.loads(encoded), sort_keys=True) if isinstance(item, dict) else encoded
            )
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"Item {position} cannot be recorded ({error}); use a Message, a dataclass or JSON data."
            ) from None
        seen[content] += 1
        yield _Job(item, position, f"{content}-{seen[content]}", encoded)


def _this_task() -> asyncio.Task[None]:
    task = asyncio.current_task()
    assert task is not None
    return task
