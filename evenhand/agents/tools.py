"""Functions and agents that a chat model may call. Each tool is an agent, so its calls are recorded."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, get_type_hints

import anyio.to_thread
from autogen_core import CancellationToken
from autogen_core.tools import FunctionTool
from pydantic import ValidationError
from pydantic_core import to_json

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.captured import bound_arguments, digest_captured, layers, source_of
from evenhand.agents.consulting import ToolContext
from evenhand.agents.identity import extend_fingerprint
from evenhand.agents.redaction import holds_secret, redact
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context
from evenhand.core.encoding import encode
from evenhand.core.errors import CallFailed, InvalidReply, Refusal, RunStopped, UsageError, Waiting
from evenhand.core.gathering import gather, gravest
from evenhand.core.logs import get_logger
from evenhand.core.messages import ToolCall, ToolResult
from evenhand.core.models import Model
from evenhand.core.text import well_formed

_CANCELLATION = "cancellation_token"
"""The parameter by which a tool written for AutoGen learns that it should stop."""

AnyTool = Callable[..., Any] | Agent[Any, Any]


class ToolLimits(NamedTuple):
    """How long one call of a tool may take, and how much of its result the model is shown."""

    seconds: float = 120
    characters: int = 20_000


class Tool(Agent[ToolCall, ToolResult], stored_as="Tool"):
    """A plain or async function. The model is told its name, its docstring and its unbound parameters."""

    def __init__(self, function: Callable[..., Any], limits: ToolLimits) -> None:
        inner = layers(function)[-1]
        name = getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
        try:
            super().__init__(name)
            self._context_names = _context_parameters(function)
            self._declared = FunctionTool(_declaration(function, name), _description(function))
            self.offer = {"type": "function", "function": self._declared.schema}
            captured = digest_captured(function)
        except Exception as error:
            # The function is not quoted, since a `partial` would show its arguments.
            raise UsageError(
                f"{name} cannot be a tool; use a named function whose parameters all have types "
                f"that pydantic knows ({redact(str(error), function, is_error=True)})."
            ) from None
        if self._context_names and not any(map(inspect.iscoroutinefunction, layers(function))):
            raise UsageError(f"{name} takes the Context, which must be awaited; define it with `async def`.")
        self._function, self._limits = function, limits
        self._is_async = inspect.iscoroutinefunction(function)
        self._is_cancellable = _CANCELLATION in inspect.signature(function).parameters
        cut = "" if limits.characters == ToolLimits().characters else str(limits.characters)
        self.fingerprint = extend_fingerprint(self.fingerprint, source_of(inner) + captured + cut)

    async def respond(self, call: ToolCall, context: Context) -> ToolResult:
        try:
            arguments = self._declared.args_type().model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            return self._result(f"ValidationError: {error}", failed=True)
        try:
            work = (
                self._consult(dict(arguments), context) if self._context_names else self._run(dict(arguments))
            )
            return self._result(_as_text(await work), failed=False)
        except Waiting:
            raise
        except (UsageError, RunStopped) as error:
            error.args = (redact(str(error), self._function, is_error=True),)
            raise error from None
        except Exception as error:
            if self._context_names and isinstance(error, CallFailed | InvalidReply):
                raise  # The conversation fails, and so is tried again. A result would be final.
            _warn_of_failure(self.name, type(error).__name__)
            return self._result(f"{type(error).__name__}: {error}", failed=True)

    async def _consult(self, arguments: dict[str, Any], context: Context) -> Any:
        """Run a tool that takes the context. It has no time limit, since its calls may wait in a queue."""
        arguments |= dict.fromkeys(self._context_names, ToolContext(context))
        if self._is_cancellable:
            arguments[_CANCELLATION] = CancellationToken()
        try:
            return await self._function(**arguments)
        except ExceptionGroup as group:  # A task group would hide a stop or a wait.
            raise gravest(_leaves(group)) from None

    async def _run(self, arguments: dict[str, Any]) -> Any:
        cancellation = CancellationToken()
        work = partial(
            self._function, **arguments, **{_CANCELLATION: cancellation} if self._is_cancellable else {}
        )
        # Waiting for a free thread does not count against the limit.
        async with nullcontext() if self._is_async else anyio.to_thread.current_default_thread_limiter():
            try:
                async with asyncio.timeout(self._limits.seconds) as timeout:
                    value = work() if self._is_async else await _in_thread(work)
                    return await value if inspect.isawaitable(value) else value
            except TimeoutError:
                if not timeout.expired():
                    raise
                cancellation.cancel()
                raise TimeoutError(f"there was no result within {self._limits.seconds:g} seconds") from None

    def _result(self, text: str, *, failed: bool) -> ToolResult:
        # Redacted before it is shortened, or the cut could leave part of a secret.
        return _shortened(redact(text, self._function, is_error=failed), self._limits, failed=failed)


class AgentTool(Agent[ToolCall, ToolResult], stored_as="AgentTool"):
    """An agent as a tool. The model is told its name, what it does, and the fields of its request."""

    def __init__(self, agent: Agent[Any, Any], limits: ToolLimits) -> None:
        super().__init__(agent.name)
        self._agent, self._limits = agent, limits
        role, description = capabilities(agent).chat_role, agent.description
        if role and description == agent.name:  # Its class has no docstring.
            description = role.instructions or description
        parameters = agent.request_type.model_json_schema()
        function = {"name": agent.name, "description": description, "parameters": parameters}
        self.offer = {"type": "function", "function": function}
        self.fingerprint = extend_fingerprint(self.fingerprint, encode(parameters))

    async def respond(self, call: ToolCall, context: Context) -> ToolResult:
        try:
            request = self._agent.request_type.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            return _shortened(f"ValidationError: {error}", self._limits, failed=True)
        try:
            reply = await ToolContext(context).ask(self._agent, request)
        except Refusal as refusal:
            return _shortened(f"Refusal: {refusal}", self._limits, failed=True)
        return _shortened(_as_text(reply), self._limits, failed=False)


def _shortened(text: str, limits: ToolLimits, *, failed: bool) -> ToolResult:
    text, most = well_formed(text), limits.characters
    if len(text) > most:
        text = f"{text[:most]}\n[Cut off: these are the first {most:,} of {len(text):,} characters.]"
    return ToolResult(result=text, failed=failed)


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [leaf for each in error.exceptions for leaf in _leaves(each)]
    return [error]


def _context_parameters(function: Callable[..., Any]) -> list[str]:
    hints = get_type_hints(layers(function)[-1])
    return [name for name in inspect.signature(function).parameters if hints.get(name) is Context]


def _declaration(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """A stand-in with the parameters that the model may set: none that is bound, or has a secret default."""
    bound = {key for each in layers(function) if isinstance(each, partial) for key in bound_arguments(each)}
    bound.update(_context_parameters(function))
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in bound and not holds_secret(parameter.name, parameter.default)
    ]

    def declared() -> None: ...

    declared.__name__ = name
    declared.__annotations__ = get_type_hints(layers(function)[-1], include_extras=True)
    declared.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return declared


def _description(function: Callable[..., Any]) -> str:
    return inspect.getdoc(next(each for each in layers(function) if not isinstance(each, partial))) or ""


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Run blocking work in a thread that is left behind if it hangs, and does not hold up the exit."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))


def _as_text(value: Any) -> str:
    """A tool's result as JSON if it can be, and otherwise as Python prints it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    try:
        return to_json(value, fallback=_as_json).decode()
    except ValueError:  # It holds itself, or bytes that are not text.
        return str(value)


def _as_json(value: Any) -> Any:
    if hasattr(value, "to_csv"):  # pandas and NumPy would print only the ends of a long result.
        return value.to_csv()
    return value.tolist() if hasattr(value, "tolist") else str(value)


@cache
def _warn_of_failure(tool: str, error_type: str) -> None:
    get_logger().warning(
        f"The tool {tool} raised {error_type}. The model is told, and the next run tries again."
    )


class Toolbox:
    """The tools of one agent."""

    def __init__(self, functions: Sequence[AnyTool], limits: ToolLimits) -> None:
        self.functions, self.limits = list(functions), limits
        tools: list[Tool | AgentTool] = [
            AgentTool(each, limits) if isinstance(each, Agent) else Tool(each, limits) for each in functions
        ]
        self._tools = {tool.name: tool for tool in tools}
        if len(self._tools) < len(functions):
            raise UsageError("Two tools have the same name; rename one.")
        self.offers = [tool.offer for tool in self._tools.values()]

    async def call(self, model: Model, call: Call, context: Context, steps: int) -> tuple[Call, Reply]:
        """Run the tools that the model asks for until it answers. Returns the last call, and its reply."""
        # Many servers cannot call a tool while they hold the reply to a schema.
        call = replace(call, schema=None, tools=self.offers, answer_schema=call.schema or call.answer_schema)
        while True:
            if is_last := sum("tool_calls" in turn for turn in call.messages) >= steps:
                call = replace(call, sampling={**call.sampling, "tool_choice": "none"})
            reply = await context.call(model, call)
            if reply.cut_off or not reply.tool_calls:
                return call, reply
            if is_last:
                raise InvalidReply(
                    f"{model.name} still called tools after {steps} steps; raise max_tool_steps"
                )
            # The turn goes back whole, since servers check its signatures and its reasoning.
            asked = {"role": "assistant", "content": reply.text or None, "tool_calls": reply.tool_calls}
            asked |= reply.turn_fields
            results = await gather(self._run(each, context) for each in reply.tool_calls)
            call = replace(call, messages=[*call.messages, asked, *results])

    async def _run(self, wanted: Mapping[str, Any], context: Context) -> dict[str, Any]:
        name, arguments = map((wanted.get("function") or {}).get, ("name", "arguments"))
        if tool := self._tools.get(str(name)):
            written = arguments if isinstance(arguments, str) else to_json(arguments or {}).decode()
            content = (await context.ask(tool, ToolCall(arguments=written))).result
        else:
            content = f"There is no tool {name!r}; use {', '.join(self._tools)}."
        return {"role": "tool", "tool_call_id": wanted.get("id"), "content": content}
