"""The base class of agents whose replies a chat model writes, and the check of their sampling settings."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from types import GenericAlias, new_class
from typing import Any, Self

from evenhand.agents.base import Agent, Capabilities
from evenhand.agents.consulting import using_tools
from evenhand.agents.replies import Complaint, ReplyFormat
from evenhand.agents.tools import AnyTool, Toolbox, ToolLimits
from evenhand.core.calls import Call
from evenhand.core.context import Context, ReplyT, RequestT
from evenhand.core.errors import InvalidReply, UsageError
from evenhand.core.logs import get_logger
from evenhand.core.models import Model

_OWN_SETTINGS = (
    "examples",
    "retries",
    "max_tool_steps",
    "tool_timeout",
    "max_tool_result",
    "system_notes",
    "shareable",
)
USUAL_SETTINGS = frozenset({"temperature", "top_p", "max_tokens", "reasoning_effort"})

_CREDENTIAL = re.compile(
    r"api.?key|authorization|secret|password|credential|headers|^key$|^((access|api|auth|bearer|hf|.*_ad).?)?token$",
    re.IGNORECASE,
)
_PLACES = {
    "give it to the Endpoint": (
        "base_url",
        "api_base",
        "rpm",
        "tpm",
        "concurrency",
        "timeout",
        "max_retries",
        "price",
        "batch",
    ),
    "give it to the LocalModel": ("device", "quantization", "revision"),
    "give it to the Engine or the workflow": ("max_cost", "max_calls", "retry_refused"),
    "use `instructions`": ("system_message", "system_prompt", "instruction"),
    "override the method of that name in a subclass": ("prompt", "check", "refuses", "schema"),
    "give the settings themselves as keywords": ("sampling",),
    "leave it out": ("messages", "stream"),
}
_ADVICE = {name: advice for advice, names in _PLACES.items() for name in names}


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
        tools: Functions that the model may call, and agents that it may consult.
        **sampling: `temperature`, `max_tokens`, `reasoning_effort` and the like, sent with each call.
            A keyword that names one of the attributes below, such as `retries`, sets that instead.
    """

    instructions: str = ""
    examples: Sequence[tuple[RequestT, ReplyT]] = ()
    """Shown as earlier turns, in place of the schema, which small models take for something to copy."""
    retries: int = 2
    """How many times a reply that does not parse, or fails `check`, goes back to the model."""
    tools: Sequence[AnyTool] = ()
    """Plain or async functions that the model may call, and agents that it may consult."""
    tool_timeout: float = ToolLimits().seconds
    """Seconds that one call of a tool may take. After them, the model is told that it failed."""
    max_tool_result: int = ToolLimits().characters
    """How many characters of a tool's result the model is shown."""
    max_tool_steps: int = 8
    """How many rounds of tool calls a reply may take. After them, the model must answer."""
    system_notes: tuple[str, ...] = ()
    """Paragraphs that follow the instructions, such as a codebook or a persona."""

    def __class_getitem__(cls, types: Any) -> Any:
        return _Typed(cls, types) if cls is LLMAgent else super().__class_getitem__(types)  # type: ignore[misc]

    def __init__(
        self,
        name: str,
        model: Model,
        *,
        instructions: str | None = None,
        tools: Sequence[AnyTool] = (),
        **sampling: Any,
    ) -> None:
        super().__init__(name)
        if instructions is not None:
            self.instructions = instructions
        if any(isinstance(tool, Mapping) for tool in tools):  # Raw definitions are sent like any setting.
            sampling, tools = sampling | {"tools": tools}, ()
        if tools:
            self.tools = list(tools)
        for setting in _OWN_SETTINGS:
            if setting in sampling:
                setattr(self, setting, sampling.pop(setting))
        self.__format = ReplyFormat(self.reply_type)
        self.model = model
        self.sampling = dict(sorted(sampling.items()))
        self._check_settings()
        self.__toolbox = Toolbox(self.tools, ToolLimits(self.tool_timeout, self.max_tool_result))

    def __setattr__(self, name: str, value: Any) -> None:
        # A subclass with a constructor of its own may have its own use for such a name.
        if name in USUAL_SETTINGS and type(self).__init__ is LLMAgent.__init__ and not hasattr(self, name):
            raise UsageError(f"{name} would not be sent; set `agent.sampling[{name!r}]` instead.")
        super().__setattr__(name, value)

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
        noted.system_notes, noted.sampling = (*notes, *self.system_notes), dict(self.sampling)
        return noted

    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        self._check_settings()  # They may have been set since the agent was made.
        turns = [*self._opening(), {"role": "user", "content": self.prompt(request)}]
        sampling, refuses = self._sampling_for(request), partial(self.refuses, request)
        call = Call(turns, self.schema(request) or None, sampling, is_refusal=refuses)
        for _ in range(self.retries + 1):
            if self.tools:
                with using_tools(self):
                    call, written = await self._toolbox().call(self.model, call, context, self.max_tool_steps)
            else:
                written = await context.call(self.model, call)
            is_text = self.__format.is_text
            try:
                reply = self._parse(written.text)
                complaint = self.check(request, reply)
                if not complaint and not (is_text and (written.cut_off or written.padded)):
                    return reply
            except Complaint as error:
                complaint = str(error)
            if written.padded:
                complaint = "it ran on in white space"
                call = _with_complaint(
                    call, written.text.rstrip(), complaint, "reply" if is_text else "JSON object"
                )
            elif written.cut_off:
                complaint = f"it was cut off at {call.max_tokens:,} tokens; raise max_tokens"
                _warn_of_cut_off(self.name, call.max_tokens)
                call = replace(call, sampling={**call.sampling, "max_tokens": 4 * call.max_tokens})
            else:
                call = _with_complaint(call, written.text, complaint, "reply" if is_text else "JSON object")
        raise InvalidReply(f"{self.name} gave no valid reply in {self.retries + 1} tries: {complaint}")

    def __capabilities__(self) -> Capabilities:
        consulted = [tool for tool in self.tools if isinstance(tool, Agent)]
        return Capabilities(chat_role=self, tools=self._toolbox().offers, consulted=consulted)

    def _toolbox(self) -> Toolbox:
        limits = ToolLimits(self.tool_timeout, self.max_tool_result)
        if (self.__toolbox.functions, self.__toolbox.limits) != (list(self.tools), limits):
            self.__toolbox = Toolbox(self.tools, limits)
        return self.__toolbox

    def _check_settings(self) -> None:
        check_sampling(self.sampling)
        for setting, least in (("retries", 0), ("max_tool_steps", 0), ("max_tool_result", 1)):
            if not isinstance(value := getattr(self, setting), int) or value < least:
                raise UsageError(f"{setting} must be a whole number, {least} or more, not {value!r}.")
        if not isinstance(self.tool_timeout, int | float) or not self.tool_timeout > 0:
            raise UsageError(f"tool_timeout must be a number of seconds above 0, not {self.tool_timeout!r}.")
        if isinstance(self.system_notes, str):
            raise UsageError("system_notes must be a sequence of paragraphs; put the string in a list.")

    def _sampling_for(self, request: RequestT) -> Mapping[str, Any]:
        return self.sampling

    def _parse(self, written: str) -> ReplyT:
        reply: ReplyT = self.__format.read(written)
        return reply

    def _opening(self) -> list[dict[str, str]]:
        """The turns before the request: the system prompt, then the examples."""
        turns = [{"role": "system", "content": self._system}] if self._system else []
        for request, reply in self.examples:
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


def check_sampling(sampling: Mapping[str, Any]) -> None:
    """Raise `UsageError` for a credential, or for a setting of something other than the model's sampling."""
    for name, value in sampling.items():
        inner = value if name.startswith("extra_") and isinstance(value, Mapping) else ()
        if secret := next(filter(_CREDENTIAL.search, [name, *inner]), None):
            raise UsageError(
                f"{secret} is not a sampling setting; put the key in the endpoint's api_key_env."
            )
        if name in _ADVICE:
            raise UsageError(f"{name} is not a sampling setting; {_ADVICE[name]}.")
