"""The base class of agents whose replies a chat model writes."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from types import GenericAlias, new_class
from typing import Any, Self

from evenhand.agents.base import Agent, Capabilities
from evenhand.agents.parsing import Complaint
from evenhand.agents.replies import ReplyFormat
from evenhand.agents.tools import Toolbox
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


class _Typed(GenericAlias):
    """`LLMAgent[Request, Reply]`, which makes an agent when it is called, with no subclass written."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return new_class("LLMAgent", (self,))(*arguments, **options)


class LLMAgent(Agent[RequestT, ReplyT], stored_as="LLMAgent"):
    """An agent whose replies a chat model writes. Give it `instructions` and a `prompt`.

    The reply may be a message, `str`, or any other type that pydantic can validate.

    Args:
        name: Its name in the transcript.
        model: The model that answers.
        instructions: The system prompt, in place of the class's.
        tools: Plain or async functions that the model may call.
        **sampling: `temperature`, `max_tokens`, `reasoning_effort` and the like, sent with each call.
    """

    instructions: str = ""
    examples: Sequence[tuple[RequestT, ReplyT]] = ()
    """Shown as earlier turns, in place of the schema, which small models take for something to copy."""
    retries: int = 2
    """How many times a reply that does not parse, or fails `check`, goes back to the model."""
    max_tool_steps: int = 8
    """How many rounds of tool calls a reply may take. After them, the model must answer."""
    system_notes: tuple[str, ...] = ()
    """Paragraphs that follow the instructions, such as a codebook or a persona."""

    def __class_getitem__(cls, types: Any) -> Any:
        return _Typed(cls, types) if cls is LLMAgent else super().__class_getitem__(types)  # type: ignore[misc]

    def __init_subclass__(cls, stored_as: str | None = None, **options: Any) -> None:
        super().__init_subclass__(stored_as, **options)
        if stored_as:
            for name in vars(cls).keys() & {"instructions", "examples"}:
                setattr(cls, name, _Versioned(stored_as, name, getattr(cls, name)))

    def __init__(
        self,
        name: str,
        model: Model,
        *,
        instructions: str | None = None,
        tools: Sequence[Callable[..., Any]] = (),
        **sampling: Any,
    ) -> None:
        super().__init__(name)
        if instructions is not None:
            self.instructions = instructions
        if any(isinstance(tool, Mapping) for tool in tools):  # Raw definitions are sent like any setting.
            sampling, tools = sampling | {"tools": tools}, ()
        self.__toolbox = Toolbox(tools) if tools else None
        if secret := next(filter(_CREDENTIAL.search, sampling), None):  # Sampling is recorded.
            raise UsageError(
                f"{secret} is not a sampling setting; put the key in the endpoint's api_key_env."
            )
        self.__format = ReplyFormat(self.reply_type)
        self.model = model
        self.sampling = dict(sorted(sampling.items()))
        self.__openings: dict[object, list[dict[str, str]]] = {}

    def prompt(self, request: RequestT, /) -> str:
        """The user turn for a request. By default, its one field if that is text, and otherwise its JSON."""
        match [value for _, value in request]:
            case [str(text)]:
                return text
        return request.model_dump_json(serialize_as_any=True)

    def check(self, request: RequestT, reply: ReplyT, /) -> str | None:
        """A complaint for the model about a well-formed reply, or None if it will do."""
        return None

    def refuses(self, request: RequestT, written: str, /) -> bool:
        """Whether a raw reply declines the task. If so, the call is recorded as refused."""
        return False

    def schema(self, request: RequestT, /) -> Mapping[str, Any]:
        """The JSON Schema that the server should hold the reply to. Override it to narrow the choices."""
        return self.__format.schema

    def with_system_notes(self, *notes: str) -> Self:
        """A copy of the agent, whose system prompt has these paragraphs before any that it had."""
        noted = copy(self)
        noted.system_notes, noted.__openings = (*notes, *self.system_notes), {}
        return noted

    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        if (versions := all_in_use()) not in self.__openings:
            self.__openings[versions] = self._opening()
        turns = [*self.__openings[versions], {"role": "user", "content": self.prompt(request)}]
        sampling, refuses = self._sampling_for(request), partial(self.refuses, request)
        call = Call(turns, self.schema(request) or None, sampling, is_refusal=refuses)
        for _ in range(self.retries + 1):
            if self.__toolbox:
                call, written = await self.__toolbox.call(self.model, call, context, self.max_tool_steps)
            else:
                written = await context.call(self.model, call)
            is_text = self.__format.is_text
            try:
                reply = self._parse(written.text)
                if not (complaint := self.check(request, reply)) and not (is_text and written.cut_off):
                    return reply
            except Complaint as error:
                complaint = str(error)
            if written.cut_off:
                complaint = f"it was cut off at {call.max_tokens:,} tokens; raise max_tokens"
                _warn_of_cut_off(self.name, call.max_tokens)
                call = replace(call, sampling={**call.sampling, "max_tokens": 4 * call.max_tokens})
            else:
                call = _with_complaint(call, written.text, complaint, "reply" if is_text else "JSON object")
        raise InvalidReply(f"{self.name} gave no valid reply in {self.retries + 1} tries: {complaint}")

    def __capabilities__(self) -> Capabilities:
        return Capabilities(chat_role=self, tools=self.__toolbox.offers if self.__toolbox else ())

    def _sampling_for(self, request: RequestT) -> Mapping[str, Any]:
        return self.sampling

    def _parse(self, written: str) -> ReplyT:
        reply: ReplyT = self.__format.read(written)
        return reply

    def _opening(self) -> list[dict[str, str]]:
        """The turns before the request: the system prompt, then the examples."""
        turns = [{"role": "system", "content": self._system}] if self._system else []
        for request, reply in self.examples:
            if isinstance(request, dict):  # An earlier version's example, kept as plain data.
                request, reply = self.request_type(**request), self.reply_type(**reply)
            turns.append({"role": "user", "content": self.prompt(request)})
            turns.append({"role": "assistant", "content": self.__format.write(reply)})
        return turns

    @property
    def _system(self) -> str:
        return ("\n\n".join([self.instructions, *self.system_notes]) + self._how_to_reply).lstrip()

    @property
    def _how_to_reply(self) -> str:
        # Some servers ignore a schema without a word, so it is spelt out as well.
        return self.__format.request(with_schema=not self.examples)


@cache
def _warn_of_cut_off(agent: str, cap: int) -> None:
    get_logger().warning(
        f"{agent} was cut off at {cap:,} tokens and gets more room; --reply-tokens or max_tokens sets it."
    )


def _with_complaint(call: Call, written: str, complaint: str | None, form: str) -> Call:
    turns = [
        *call.messages,
        {"role": "assistant", "content": written or "(no reply)"},
        {
            "role": "user",
            "content": f"That reply cannot be used: {complaint}\nSend only the corrected {form}.",
        },
    ]
    return replace(call, messages=turns)
