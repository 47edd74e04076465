"""The one path to a model: look the call up, or else make it and commit it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.calls import Call, Reply, Usage
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import CallFailed, Refusal, RunStopped, UsageError, Waiting
from evenhand.core.models import Model, Report
from evenhand.protocols.engine.budget import Spend, worst_case
from evenhand.protocols.engine.conversation_log import ConversationLog, Recalled
from evenhand.protocols.engine.state import ModelQueue
from evenhand.transcript import Kind, Spending

_RECORDED = [name for name in Call.__slots__ if name != "is_refusal"]


@dataclass(frozen=True, slots=True)
class Called:
    """A call that is on the record, whatever came of it."""

    key: str
    body: dict[str, Any]
    stale: bool = False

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

    def __init__(self, log: ConversationLog, on_first_calls: Callable[[ModelQueue], None]) -> None:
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

    @property
    def needs_batch(self) -> bool:
        return bool(self.awaits) or self.is_held_back

    async def call(self, agent: str, model: Model, call: Call, *, shared_try: int | None) -> Called:
        """`shared_try` is None for a call of this conversation's own, else which try at a shareable one."""
        queue = await self._run.queue(model)
        request = {name: value for name in _RECORDED if (value := getattr(call, name))}
        content = digest(agent, queue.backend, encode(request))
        head = {
            "agent": agent,
            "model": model.name,
            "backend": queue.backend,
            "metered": model.metered,
            "request": request,
        }
        if shared_try is None:
            called = await self._recall_or_make(self._log.next_key(content), head, queue, call, shared=False)
        else:
            async with self._run.lock(key := digest(content, shared_try)):
                called = await self._recall_or_make(key, head, queue, call, shared=True)
        if model.metered:
            self.spend = self.spend.plus(1, called.body.get("cost") or 0.0)
        return called

    async def _recall_or_make(
        self, key: str, head: dict[str, Any], queue: ModelQueue, call: Call, *, shared: bool
    ) -> Called:
        past = self._log.recall(key, shared=shared)
        if past and past.body["status"] != "waiting":
            return Called(key, past.body, past.stale)
        queue.load += 1
        if not self._made:
            self._on_first_calls(queue)
        try:
            # The slot is held until the commit, so a crash repeats only calls that count as in flight.
            async with queue.slots:
                self._heed_halt()
                self.in_flight += 1
                try:
                    body = head | await self._make(key, head["agent"], queue, call, past)
                    if not (past and past.body == body):
                        self._log.write(Kind.CALL, key, body, shared=shared)
                        await self._run.transcript.commit()
                finally:
                    self.in_flight -= 1
            self._heed_halt()
            return Called(key, body)
        except (UsageError, RunStopped) as error:
            self._run.stop(error)  # At once, before the next in line takes the slot.
            raise
        finally:
            self._made += 1
            queue.load -= 1
            self._run.changed.set()

    def _heed_halt(self) -> None:
        if self.halted:
            raise asyncio.CancelledError

    async def _make(
        self, key: str, agent: str, queue: ModelQueue, call: Call, past: Recalled | None
    ) -> dict[str, Any]:
        """Make a call within the budget, and return what the record should say of it."""
        run, model = self._run, queue.model
        if run.stopped:
            raise run.stopped
        budget = run.budget if model.metered else None
        reserved = await budget.reserve(key, model, call) if budget else 0.0
        if reserved is None:
            self.is_held_back = True
            return past.body if past else {"status": "waiting", "ticket": None}  # Its ticket is kept.
        try:
            body, usage = await _complete(model, call, Report(ticket=past.body["ticket"] if past else None))
            if usage:
                body["cost"] = model.price.cost(usage) if model.price else None
                run.accounts.add(Spending(agent, model.name, model.metered, 1, usage, body["cost"]))
            elif model.batch:
                self.awaits.add(queue)
                body["promised"] = worst_case(model, call)
                if budget:
                    budget.promise(key, body["promised"])
            return body
        finally:
            if budget:
                budget.settle(reserved)


async def _complete(model: Model, call: Call, report: Report) -> tuple[dict[str, Any], Usage | None]:
    began = time.monotonic()
    try:
        reply = await model.complete(call, report)
    except Waiting as waiting:
        return {"status": "waiting", "ticket": waiting.ticket}, None
    except CallFailed as error:
        errors = [*report.errors, str(error)]
        return {"status": "failed", "tries": len(errors), "errors": errors}, Usage()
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
    return {name: getattr(value, name) for name in value.__slots__}  # `asdict` deep-copies, at 10x the cost.
