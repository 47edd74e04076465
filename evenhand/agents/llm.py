"""The base class of agents whose replies a chat model writes."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from evenhand.agents.base import Agent, Capabilities
from evenhand.agents.parsing import Complaint, parse_reply
from evenhand.core.calls import Call
from evenhand.core.context import Context, ReplyT, RequestT
from evenhand.core.errors import InvalidReply, UsageError
from evenhand.core.logs import get_logger
from evenhand.core.models import Model
from evenhand.core.versions import all_in_use, versioned

_CREDENTIAL = re.compile(r"api.?key|authorization|secret|password|headers", re.IGNORECASE)


@dataclass(frozen=True)
class _Versioned:
    """A built-in role's class attribute, whose value depends on the folder's version of that role."""

    role: str
    name: str
    latest: Any

    def __get__(self, agent: object, owner: type) -> Any:
        return versioned(self.role, self.name, self.latest)


class LLMAgent(Agent[RequestT, ReplyT], stored_as="LLMAgent"):
    """An agent whose replies a chat model writes. Give it `instructions` and a `prompt`.

    Args:
        name: Its name in the transcript.
        model: The model that answers.
        **sampling: `temperature`, `max_tokens`, `reasoning_effort` and the like, sent with each call.
    """

    instructions: str = ""
    examples: Sequence[tuple[RequestT, ReplyT]] = ()
    """Shown as earlier turns, in place of the schema, which small models take for something to copy."""
    retries: int = 2
    """How many times a reply that does not parse, or fails `check`, goes back to the model."""

    def __init_subclass__(cls, stored_as: str | None = None, **options: Any) -> None:
        super().__init_subclass__(stored_as, **options)
        if stored_as:
            for name in vars(cls).keys() & {"instructions", "examples"}:
                setattr(cls, name, _Versioned(stored_as, name, getattr(cls, name)))

    def __init__(self, name: str, model: Model, **sampling: Any) -> None:
        super().__init__(name)
        if secret := next(filter(_CREDENTIAL.search, sampling), None):  # Sampling is recorded.
            raise UsageError(
                f"{secret} is not a sampling setting; put the key in the endpoint's api_key_env."
            )
        self.model = model
        self.sampling = dict(sorted(sampling.items()))
        self.__openings: dict[object, list[dict[str, str]]] = {}

    @abstractmethod
    def prompt(self, request: RequestT, /) -> str:
        """The user turn for a request."""

    def check(self, request: RequestT, reply: ReplyT, /) -> str | None:
        """A complaint for the model about a well-formed reply, or None if it will do."""
        return None

    def refuses(self, request: RequestT, written: str, /) -> bool:
        """Whether a raw reply declines the task. If so, the call is recorded as refused."""
        return False

    def schema(self, request: RequestT, /) -> Mapping[str, Any]:
        """The JSON Schema that the server should hold the reply to. Override it to narrow the choices."""
        return self._schema

    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        if (versions := all_in_use()) not in self.__openings:
            self.__openings[versions] = self._opening()
        turns = [*self.__openings[versions], {"role": "user", "content": self.prompt(request)}]
        sampling, refuses = self._sampling_for(request), partial(self.refuses, request)
        call = Call(turns, self.schema(request), sampling, is_refusal=refuses)
        for _ in range(self.retries + 1):
            written = await context.call(self.model, call)
            try:
                reply = self._parse(written.text)
                if not (complaint := self.check(request, reply)):
                    return reply
            except Complaint as error:
                complaint = str(error)
            if written.cut_off:
                complaint = f"it was cut off at {call.max_tokens:,} tokens; raise max_tokens"
                _warn_of_cut_off(self.name, call.max_tokens)
                call = replace(call, sampling={**call.sampling, "max_tokens": 4 * call.max_tokens})
            else:
                call = _with_complaint(call, written.text, complaint)
        raise InvalidReply(f"{self.name} gave no valid reply in {self.retries + 1} tries: {complaint}")

    def __capabilities__(self) -> Capabilities:
        return Capabilities(chat_role=self)

    def _sampling_for(self, request: RequestT) -> Mapping[str, Any]:
        return self.sampling

    def _parse(self, written: str) -> ReplyT:
        return parse_reply(written, self.reply_type)

    @cached_property
    def _schema(self) -> dict[str, Any]:
        return self.reply_type.model_json_schema()

    def _opening(self) -> list[dict[str, str]]:
        """The turns before the request: the system prompt, then the examples."""
        turns = [{"role": "system", "content": self._system}]
        for request, reply in self.examples:
            if isinstance(request, dict):  # An earlier version's example, kept as plain data.
                request, reply = self.request_type(**request), self.reply_type.model_validate(reply)
            turns.append({"role": "user", "content": self.prompt(request)})
            turns.append({"role": "assistant", "content": reply.model_dump_json()})
        return turns

    @property
    def _system(self) -> str:
        if self.examples:
            return f"{self.instructions} Reply with one JSON object.".lstrip()
        # Some servers ignore a schema without a word, so it is spelt out as well.
        shape = json.dumps(_without_titles(self._schema), separators=(",", ":"), ensure_ascii=False)
        return f"{self.instructions}\n\nReply with one JSON object that fits this schema: {shape}".lstrip()


@cache
def _warn_of_cut_off(agent: str, cap: int) -> None:
    get_logger().warning(
        f"{agent} was cut off at {cap:,} tokens and gets more room; --reply-tokens or max_tokens sets it."
    )


def _with_complaint(call: Call, written: str, complaint: str) -> Call:
    turns = [
        *call.messages,
        {"role": "assistant", "content": written or "(no reply)"},
        {
            "role": "user",
            "content": f"That reply cannot be used: {complaint}\nSend only the corrected JSON object.",
        },
    ]
    return replace(call, messages=turns)


def _without_titles(schema: Any) -> Any:
    """Pydantic's titles repeat the field names, and would be paid for in every call."""
    if isinstance(schema, list):
        return [_without_titles(part) for part in schema]
    if isinstance(schema, dict):
        kept = {key: part for key, part in schema.items() if not (key == "title" and isinstance(part, str))}
        return {key: _without_titles(part) for key, part in kept.items()}
    return schema
