"""The one path to a model: look the call up, or else make it and commit it."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from evenhand.core import tracing
from evenhand.core.calls import Call, Reply, Usage
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import CallFailed, Refusal, RunStopped, TooLong, UsageError, Waiting, WouldPayAgain
from evenhand.core.models import Model, Report
from evenhand.protocols.engine.budget import Spend, worst_case
from evenhand.protocols.engine.conversation_log import ConversationLog, Recalled
from evenhand.protocols.engine.model_queue import ModelQueue
from evenhand.protocols.engine.payment import Payment
from evenhand.transcript import Kind

_RECORDED = [name for name in Call.__slots__ if name not in ("is_refusal", "answer_schema")]
_RECORDED_IF_SET = ("cache_write", "logprobs", "padded", "turn_fields")
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


@dataclass(frozen=True, slots=True)
class Called:
    """A call that is on the record, whatever came of it."""

    key: str
    body: dict[str, Any]
    stale: bool = False
    place: tuple[ModelQueue, int] | None = None
    """Its model's queue and its number there, if the call was made just now."""

    def reply(self) -> Reply:
        match self.body["status"]:
            case "failed":
                raise CallFailed(self.body["errors"][-1])
            case "refused":
                raise Refusal(self.body["reply"]["refusal"])
            case "waiting":
                waiting = Waiting(self.body["ticket"])
                waiting.claimed = True
                raise waiting
        return Reply(**{**self.body["reply"], "usage": Usage(**self.body["reply"]["usage"])})


class Caller:
    """Makes the model calls of one conversation."""

    def __init__(
        self, log: ConversationLog, encoded_item: str, on_first_calls: Callable[[ModelQueue], None]
    ) -> None:
        self._item = encoded_item
        self._log = log
        self._run = log.run
        self._on_first_calls = on_first_calls
        self._made = 0
        self.in_flight = 0
        self.halted = False
        """Calls in flight may land, and then the conversation is cancelled."""
        self.spend = Spend()
        """What this conversation's calls came to, whether made now or recalled."""
        self.awaits: set[ModelQueue] = set()
        """The models in whose batches it has a call."""
        self.is_held_back = False
        """The budget has no room for its call until a batch comes back."""
        self.awaits_release = False
        """It is held back until the stage shows whether an older version's paid calls are all reused."""
        self.is_suspect = False
        self._noted: set[tuple[ModelQueue, bool]] = set()
        self._at_fault: dict[ModelQueue, bool] = {}
        self._first_refused_at: dict[ModelQueue, int] = {}

    @property
    def needs_batch(self) -> bool:
        return bool(self.awaits) or self.is_held_back

    async def call(
        self, agent: str, model: Model, call: Call, *, shared_try: int | None, is_retry: bool
    ) -> Called:
        """`shared_try` is None for a call of this conversation's own, else which try at a shareable one."""
        queue, log = await self._run.queue(model), self._log
        shared, request = shared_try is not None, _encoded(call)
        content = digest(agent, queue.backend, request)
        repeat = log.next_repeat(content) if shared_try is None else shared_try
        async with self._run.lock(digest(content, repeat)) if shared else nullcontext():
            past = log.recall(key := log.key(content, repeat, shared=shared), shared=shared)
            if past and past.body["status"] != "waiting":
                called = Called(key, past.body, past.stale)
            elif not past and (found := self._recall_with_other_cap(agent, queue, call, repeat, shared)):
                called = found
            else:
                if model.metered and not (past and key in self._run.owed):
                    self._ask_to_pay(agent)
                new = _NewCall(key, agent, queue, call, request, shared, past)
                is_submitted = past is not None and not model.batch and key in self._run.owed
                called = await (self._collect if is_submitted else self._queue_up)(new, is_retry)
        if called.place is None and called.body["status"] == "done":
            queue.watch.note_answer(self._texts, is_new=False)
        if model.metered:
            self._run.repayment.note_reuse(called.key)
            self.spend = self.spend.plus(1, called.body.get("cost") or 0.0)
        return called

    def _ask_to_pay(self, agent: str) -> None:
        """Unwind the conversation if a new paid call must wait, and stop the run if it may not be made."""
        log = self._log
        try:
            is_allowed = self._run.repayment.allows(log.conversation, agent, was_finished=log.was_finished)
        except WouldPayAgain as error:
            self._run.stop(error)  # At once, before another conversation makes a call.
            raise
        if not is_allowed:
            self.is_held_back = self.awaits_release = True
            waiting = Waiting()
            waiting.claimed = True
            raise waiting

    def note(self, queue: ModelQueue, number: int, error: str | None) -> None:
        """Tell a model's queue of this conversation's first success with it, and of its first failure."""
        if queue.model.batch or (queue, error is None) in self._noted:
            return
        self._noted.add((queue, error is None))
        if error is None or not self._is_at_fault(queue):
            queue.note(number, error)

    def _is_at_fault(self, queue: ModelQueue) -> bool:
        """Whether a failure or a refusal should be put down to this conversation's item, not to the model."""
        if queue not in self._at_fault:
            self._at_fault[queue] = queue.watch.blame(self._texts)
        return self._at_fault[queue] or self.is_suspect or self._log.failed_by_itself

    def _note_call(self, new: "_NewCall", number: int, body: dict[str, Any]) -> None:
        queue = new.queue
        match body["status"]:
            case "done":
                queue.watch.note_answer(self._texts, is_new=True)
            case "refused" if not (self._is_at_fault(queue) or self._is_refused_again(new)):
                # If the model has answered others since it first refused this item, a repeat shows nothing.
                if self._first_refused_at.setdefault(queue, queue.watch.answers) == queue.watch.answers:
                    queue.watch.note_refusal(body["reply"]["refusal"])
            case "failed" if not (body.get("too_long") and queue.watch.has_answered):
                self.note(queue, number, body["errors"][-1])

    def _is_refused_again(self, new: "_NewCall") -> bool:
        """Whether a model that answers other calls has repeated an earlier run's refusal."""
        if not (self._run.retry_refused and new.queue.watch.has_answered):
            return False
        transcript = self._run.transcript
        earlier = transcript.reader.events(
            "key = ? AND conversation IN (?, '')", new.key, self._log.conversation
        )
        return any(event.seq <= transcript.opened_at for event in earlier)

    @cached_property
    def _texts(self) -> frozenset[int]:
        """The hashes of the item's strings."""
        return frozenset(map(hash, _JSON_STRING.findall(self._item)))

    async def _collect(self, new: "_NewCall", is_retry: bool) -> Called:
        """Take the reply from the batch that an earlier run paid for. Only if it has none, call the model."""
        if (collector := new.queue.batch_collector) is None:
            raise UsageError(
                f"Calls to {new.queue.model.name} wait in a batch; turn batch on to collect them."
            )
        called = await self._queue_up(new._replace(queue=await self._run.queue(collector)), is_retry)
        if called.body["status"] == "failed":
            return await self._queue_up(new._replace(past=None), is_retry)
        return called

    def _recall_with_other_cap(
        self, agent: str, queue: ModelQueue, call: Call, repeat: int, shared: bool
    ) -> Called | None:
        """An earlier run's reply to the same call with another `max_tokens`, unless it was cut off."""
        if queue.earlier_caps is None:
            transcript = self._run.transcript
            queue.earlier_caps = transcript.reader.reply_caps(queue.backend, transcript.opened_at)
        for other in _with_caps(call, queue.earlier_caps):
            key = self._log.key(digest(agent, queue.backend, _encoded(other)), repeat, shared=shared)
            past = self._log.recall(key, shared=shared)
            reply = past.body.get("reply") if past and past.body["status"] in ("done", "refused") else None
            if past and reply and not reply["cut_off"]:
                return Called(key, past.body, past.stale)
        return None

    async def _queue_up(self, new: "_NewCall", is_retry: bool) -> Called:
        self._log.write_held()
        queue = new.queue
        queue.load += 1
        if not self._made:
            self._on_first_calls(queue)
        try:
            # The slot is held until the commit, so a crash repeats only calls that count as in flight.
            number = await queue.enter(first_in_line=is_retry)
            self.in_flight += 1
            try:
                self._heed_halt()
                body = await self._make_and_commit(new)
                self._note_call(new, number, body)
            except (UsageError, RunStopped) as error:
                self._run.stop(error)  # At once, before the next in line takes the slot.
                raise
            finally:
                self.in_flight -= 1
                queue.leave()
            self._heed_halt()
            return Called(new.key, body, place=(queue, number))
        finally:
            self._made += 1
            queue.load -= 1
            self._run.changed.set()

    def _heed_halt(self) -> None:
        if self.halted:
            raise asyncio.CancelledError

    async def _make_and_commit(self, new: "_NewCall") -> dict[str, Any]:
        queue, model, call = new.queue, new.queue.model, new.call
        # A batch's replies are paid for, so they are all taken. Its model is stopped before the next batch.
        if self._run.stopped or (queue.watch.is_failing and not model.batch):
            raise self._run.stopped or queue.watch.stop()
        sent = queue.reply_limit.enlarged(call) if model.metered else call
        body = await self._make(new, sent)
        if body["status"] == "failed" and sent is not call and queue.reply_limit.lower_after(sent):
            self._write(new, body)
            body = await self._make(new, sent := call)
        if reply := body.get("reply"):
            queue.reply_limit.note_reply(sent, cut_off=reply["cut_off"])
            if not reply["cut_off"]:
                queue.end_trial()
        if not (new.past and new.past.body.items() >= body.items()):
            self._write(new, body if sent is call else body | {"max_tokens_sent": sent.max_tokens})
            await self._run.transcript.commit()
        return body

    async def _make(self, new: "_NewCall", call: Call) -> dict[str, Any]:
        """Make a call within the budget, and return what the record should say of it."""
        model, ticket = new.queue.model, new.past.body["ticket"] if new.past else None
        payment, abandoned = Payment(self._log, new.key, new.agent, model, call, ticket), False
        payment.report.batch_log = new.queue.batch_log
        try:
            if not await payment.hold():
                self.is_held_back = True
                return {"status": "waiting", "ticket": ticket}
            with tracing.call_span(model, call) as span:
                body, usage = await _complete(model, call, payment.report)
                if span:
                    tracing.note_result(span, body)
            if body["status"] == "waiting" and model.batch:
                self.awaits.add(new.queue)
                body["promised"] = worst_case(model, call)
                if self._run.budget and model.metered:
                    self._run.budget.promise(new.key, body["promised"])
            elif usage:
                if "reply" in body:  # A failure's usage is what was billed.
                    payment.charge_billed()
                body |= payment.settle(usage)
            return body
        except asyncio.CancelledError:
            abandoned = True
            raise
        finally:
            payment.close(abandoned=abandoned)

    def _write(self, new: "_NewCall", body: dict[str, Any]) -> None:
        model, call = new.queue.model, new.call
        head = {
            "agent": new.agent,
            "model": model.name,
            "backend": new.queue.backend,
            "metered": model.metered,
        }
        encoded = f'{encode(head)[:-1]},"request":{new.request},{encode(body)[1:]}'
        values = encode(call.messages[:-1])[1:-1], encode(call.schema)
        self._log.write(Kind.CALL, new.key, encoded, shared=new.shared, values=values)


class _NewCall(NamedTuple):
    """A call that the record has no answer to."""

    key: str
    agent: str
    queue: ModelQueue
    call: Call
    request: str
    shared: bool
    past: Recalled | None
    """Its place in a batch, if it was waiting."""


def _encoded(call: Call) -> str:
    fields = {name: getattr(call, name) for name in _RECORDED}
    return encode({name: value for name, value in fields.items() if value})


def _with_caps(call: Call, caps: Iterable[int | None]) -> Iterator[Call]:
    """The call with each other `max_tokens`, in each order that an agent may have given its sampling."""
    for cap in caps:
        if cap != call.sampling.get("max_tokens"):
            sampling = {name: value for name, value in call.sampling.items() if name != "max_tokens"}
            sampling |= {} if cap is None else {"max_tokens": cap}
            for order in {tuple(sampling), tuple(sorted(sampling)), tuple(dict(call.sampling) | sampling)}:
                yield replace(call, sampling={name: sampling[name] for name in order if name in sampling})


async def _complete(model: Model, call: Call, report: Report) -> tuple[dict[str, Any], Usage | None]:
    if not model.reports_attempts:
        await report.before_sending()
    began = time.monotonic()
    try:
        reply = await model.complete(call, report)
    except Waiting as waiting:
        return {"status": "waiting", "ticket": waiting.ticket}, None
    except CallFailed as error:
        errors = [*report.errors, str(error)]
        billed = {"usage": _fields(report.billed)} if report.billed else {}
        return {
            "status": "failed",
            "tries": len(errors),
            "errors": errors,
            **billed,
            **({"too_long": True} if isinstance(error, TooLong) else {}),
        }, report.billed or Usage()
    if reply.refusal is None and call.is_refusal and call.is_refusal(reply.text):
        reply = replace(reply, refusal=reply.text)
    body = {
        "status": "done" if reply.refusal is None else "refused",
        "reply": _fields(reply) | {"usage": _fields(reply.usage)},
        "latency": round(time.monotonic() - began if report.latency is None else report.latency, 4),
        "tries": len(report.errors) + 1,
        "errors": report.errors,
    }
    return body, reply.usage


def _fields(value: Reply | Usage) -> dict[str, Any]:
    # `asdict` deep-copies, at 10x the cost.
    fields = {name: getattr(value, name) for name in value.__slots__}
    return {name: each for name, each in fields.items() if each or name not in _RECORDED_IF_SET}
