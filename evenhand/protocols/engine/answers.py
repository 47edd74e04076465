"""Replies that no model call stands behind: a plain agent's own, or a person's."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Generic, cast

from pydantic import PydanticUserError, ValidationError

from evenhand.core.context import ReplyT, Responder
from evenhand.core.encoding import digest, encode
from evenhand.core.messages import Message, ToolResult, adapter_for, is_message_type
from evenhand.protocols.engine.conversation_log import ConversationLog
from evenhand.protocols.engine.outcome import Question
from evenhand.transcript import Kind


class Answers(Generic[ReplyT]):
    """The record's place for one agent's reply to one request."""

    def __init__(
        self, log: ConversationLog, agent: Responder[Any, ReplyT], request: Message, encoded: str
    ) -> None:
        self._log = log
        self._agent = agent
        self._request = request
        content = digest(agent.name, encoded)
        # A person's answer must outlive edits to the agent that stands for them, so it has a key of its own.
        self._question_key = content if agent.shareable else log.next_key(content)
        self.key = digest(self._question_key, agent.fingerprint)
        self._earlier_failure: ToolResult | None = None
        self._rejected: dict[str, Any] | None = None

    def recall(self) -> ReplyT | None:
        for key in (self._question_key, self.key):
            if past := self._log.recall(key, shared=self._agent.shareable):
                reply = _revive(past.body, self._agent.reply_type, exactly=key == self.key)
                if reply is None and key == self._question_key:
                    answer = past.body["reply"]
                    self._rejected = {"answer": answer, "problem": _problem(answer, self._agent.reply_type)}
                if isinstance(reply, ToolResult) and reply.failed and past.from_earlier_run:
                    self._earlier_failure = reply  # Its cause may have passed, so the tool is called again.
                    return None
                return reply
        return None

    async def keep(self, reply: ReplyT) -> ReplyT:
        """Record a reply, and return what was recorded.

        A tool that fails as it did before keeps its earlier words. Errors often hold a time or an id,
        and new words would have the model paid again at each run.
        """
        earlier = self._earlier_failure
        if earlier and isinstance(reply, ToolResult) and reply.error_type == earlier.error_type:
            reply = cast(ReplyT, earlier)
        shared = self._agent.shareable
        self._log.write(Kind.ANSWER, self.key, encode(answer_body(self._agent.name, reply)), shared=shared)
        if shared:  # Others are about to look it up.
            await self._log.run.transcript.commit()
        return reply

    def question(self) -> Question:
        """The request as a question. It is recorded with the reply's schema, so answering needs no code."""
        agent, log = self._agent, self._log
        log.questions[self._question_key] = {
            "key": self._question_key,
            "agent": agent.name,
            "request": self._request,
            "type": getattr(agent.reply_type, "__name__", "value"),
            "schema": _schema(cast(Any, agent.reply_type)),
            "shared": agent.shareable,
            "rejected": self._rejected,
        }
        place = log.stage, log.conversation, log.attempt, self._question_key
        return Question(agent.name, self._request, agent.reply_type, *place, agent.shareable)


def answer_body(agent: str, reply: object) -> dict[str, Any]:
    return {"agent": agent, "status": "done", "type": type(reply).__name__, "reply": reply}


@lru_cache(maxsize=256)
def _schema(kind: Any) -> dict[str, Any]:
    try:
        return adapter_for(kind).json_schema(by_alias=False)
    except PydanticUserError:  # JSON Schema cannot describe it, so only the program checks its answers.
        return {}


def _problem(answer: object, kind: Any) -> str:
    try:
        adapter_for(kind).validate_json(encode(answer), by_name=True)
    except ValidationError as error:
        return " ".join(
            f"{'.'.join(map(str, each['loc'])) or 'answer'}: {each['msg']}." for each in error.errors()
        )
    return "It was given for another type of reply."


def _revive(body: dict[str, Any], base: type[ReplyT], *, exactly: bool) -> ReplyT | None:
    """The recorded reply, if its class still takes it and, with `exactly`, gives it back unchanged."""
    recorded = encode(body["reply"])
    kinds = (
        [kind for kind in _family(base) if kind.__name__ == body["type"]] if is_message_type(base) else [base]
    )
    for kind in kinds:
        with suppress(ValidationError):
            reply: ReplyT = adapter_for(kind).validate_json(recorded, by_name=True)
            if not exactly or encode(reply) == recorded:
                return reply
    return None


def _family(kind: type[Any]) -> Iterator[type[Any]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _family(subclass)
