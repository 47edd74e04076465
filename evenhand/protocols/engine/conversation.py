"""The object through which a protocol asks agents and calls models."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any

from evenhand.core import tracing
from evenhand.core.calls import Call, Reply
from evenhand.core.context import ReplyT, RequestT, Responder
from evenhand.core.encoding import encode
from evenhand.core.errors import ConversationError, InvalidReply, Waiting
from evenhand.core.gathering import gather
from evenhand.core.messages import Message, is_message_type
from evenhand.core.models import Model
from evenhand.protocols.engine.answers import Answers
from evenhand.protocols.engine.calling import Caller
from evenhand.protocols.engine.conversation_log import ConversationLog
from evenhand.protocols.engine.model_queue import ModelQueue
from evenhand.protocols.engine.outcome import Question
from evenhand.protocols.engine.reply_types import declare_reply

PROTOCOL = "protocol"


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request that the protocol made, and the reply or the error that it got."""

    agent: str
    request: Message
    reply: Any
    """The agent's reply, or a `ConversationError`."""


class Conversation:
    """One run of a protocol over one item. Whatever is asked through it is recorded, and asked only once."""

    def __init__(self, log: ConversationLog, caller: Caller) -> None:
        self.id = log.conversation
        self.attempt = log.attempt
        self.exchanges: list[Exchange] = []
        """What the protocol has asked so far, in the order in which the replies came."""
        self.incomplete = False
        """Set it to return a result and still have the next run retry the requests that failed."""
        self.questions: list[Question] = []
        self._log = log
        self._caller = caller

    @cached_property
    def random(self) -> Random:
        """The only source of chance that a protocol should use: it gives the same draws on resume."""
        return Random(f"{self._log.run.seed} {self.id}")

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        """Send a request to an agent, and return its reply once that is committed."""
        try:
            reply = await self._exchange(PROTOCOL, None, agent, request)
        except ConversationError as error:
            self.exchanges.append(Exchange(agent.name, request, error))
            raise
        await self._log.run.transcript.commit()
        self.exchanges.append(Exchange(agent.name, request, reply))
        return reply

    async def ask_all(self, agents: Iterable[Responder[RequestT, ReplyT]], request: RequestT) -> list[ReplyT]:
        """Ask several agents at once. Replies are in the agents' order."""
        return await gather(self.ask(agent, request) for agent in agents)

    async def call(self, model: Model, call: Call) -> Reply:
        """Call a model directly, with no agent in between."""
        turn = _Turn(self, PROTOCOL, None)
        reply = await turn.call(model, call)
        turn.judge_model(None)
        return reply

    def ruled_by(self, agent: Responder[Any, Any]) -> None:
        """Say that an agent's replies in this conversation are rulings, and not votes."""
        self._log.judges.add(agent.name)

    def suspect_item(self) -> None:
        """Say that the item may well make calls fail, so that failures here do not count against a model."""
        self._caller.is_suspect = True

    def errors(self) -> list[ConversationError]:
        """What has gone wrong with the protocol's requests so far."""
        return [
            exchange.reply for exchange in self.exchanges if isinstance(exchange.reply, ConversationError)
        ]

    async def _exchange(
        self, sender: str, parent: str | None, agent: Responder[RequestT, ReplyT], request: RequestT
    ) -> ReplyT:
        _require(request, agent.request_type, f"{agent.name} takes")
        log, payload = self._log, request.model_dump(serialize_as_any=True)
        asked = log.write_message(parent, sender, agent.name, type(request).__name__, payload, ())
        turn = _Turn(self, agent.name, asked, 0 if agent.shareable else None, is_nested=parent is not None)
        answers = Answers(log, agent, request, encode(payload))
        try:
            async with log.run.lock(answers.key) if agent.shareable else nullcontext():
                if (reply := answers.recall()) is None:
                    with tracing.agent_span(agent.name, request, self.id):
                        reply = await self._respond(agent, request, turn, answers)
        except ConversationError as error:
            log.write_message(asked, agent.name, sender, type(error).__name__, str(error), turn.calls)
            raise
        log.write_message(asked, agent.name, sender, _type_name(reply), reply, turn.calls)
        declare_reply(log.run, log.stage, agent, reply, _type_name(reply))
        return reply

    async def _respond(
        self, agent: Responder[RequestT, ReplyT], request: RequestT, turn: "_Turn", answers: Answers[ReplyT]
    ) -> ReplyT:
        try:
            reply = await turn.take(agent, request)
        except Waiting as waiting:
            if not waiting.claimed:
                waiting.claimed = True
                self.questions.append(answers.question())
            raise
        if is_message_type(agent.reply_type):
            _require(reply, agent.reply_type, f"{agent.name} should reply with")
        # An agent that reached out is run again on resume, over recorded calls, so that edits to it count.
        if not turn.reached_out:
            reply = await answers.keep(reply)
            if turn.is_nested:  # It may be a tool, whose effects a crash must not repeat.
                await self._log.run.transcript.commit()
        return reply


@dataclass(slots=True)
class _Turn:
    """The `Context` of one agent while it answers one request."""

    talk: Conversation
    agent: str
    asked: str | None
    shared_try: int | None = None
    is_nested: bool = False
    calls: list[str] = field(default_factory=list)
    reached_out: bool = False
    stale: bool = False
    answered_by: tuple[ModelQueue, int] | None = None
    """The model that gave its latest reply, unless that came from the record."""

    async def take(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        while True:
            self.stale = False
            try:
                reply = await agent.respond(request, self)
                self.judge_model(None)
                return reply
            except InvalidReply as error:
                self.judge_model(str(error))
                # Replies from a failed attempt are read once more, in case the parser has been mended.
                # If they are still no good, the same calls are made again, as new repeats.
                if not self.stale:
                    raise
                if self.shared_try is not None:
                    self.shared_try += 1

    async def call(self, model: Model, call: Call) -> Reply:
        self.reached_out = True
        caller, is_retry = self.talk._caller, bool(self.calls)
        called = await caller.call(self.agent, model, call, shared_try=self.shared_try, is_retry=is_retry)
        self.calls = sorted({*self.calls, called.key})  # Sorted, since calls side by side end in any order.
        self.stale, self.answered_by = called.stale, None
        reply = called.reply()
        self.answered_by = called.place
        return reply

    def judge_model(self, error: str | None) -> None:
        """Count the turn as a success or a failure of the model that it has just heard from."""
        if self.answered_by:
            self.talk._caller.note(*self.answered_by, error)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        self.reached_out, self.stale = True, False
        return await self.talk._exchange(self.agent, self.asked, agent, request)


def _type_name(reply: object) -> str:
    """Any reply that is stored as a string is a "str", since a string of another type is an error."""
    return "str" if not isinstance(reply, Message) and encode(reply)[0] == '"' else type(reply).__name__


def _require(message: object, expected: type[Message], what: str) -> None:
    if not isinstance(message, expected):
        raise TypeError(f"{what} a {expected.__name__}, not a {type(message).__name__}")
