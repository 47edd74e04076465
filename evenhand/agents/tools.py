"""Functions that a chat model may call. Each is an agent, so its calls and results are recorded."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from autogen_core import CancellationToken
from autogen_core.tools import FunctionTool
from pydantic_core import to_json

from evenhand.agents.base import Agent
from evenhand.agents.identity import extend_fingerprint
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context
from evenhand.core.errors import InvalidReply, RunStopped, UsageError, Waiting
from evenhand.core.gathering import gather
from evenhand.core.messages import Message
from evenhand.core.models import Model


class ToolCall(Message):
    arguments: str
    """JSON, as the model wrote it."""


class ToolResult(Message):
    result: str
    failed: bool = False


class Tool(Agent[ToolCall, ToolResult], stored_as="Tool"):
    """A plain or async function. The model is told its name, its signature and its docstring."""

    def __init__(self, function: Callable[..., Any]) -> None:
        inner = getattr(function, "func", function)  # It may be a `partial`.
        try:
            super().__init__(inner.__name__)
            self._tool = FunctionTool(function, inspect.getdoc(inner) or "")
            self.offer = {"type": "function", "function": self._tool.schema}
        except Exception as error:
            raise UsageError(
                f"{function!r} cannot be a tool; use a named function whose parameters all have types "
                f"that pydantic knows ({error})."
            ) from error
        with suppress(OSError, TypeError):  # It was typed in at a prompt, or is built in.
            self.fingerprint = extend_fingerprint(self.fingerprint, inspect.getsource(inner))

    async def respond(self, call: ToolCall, context: Context) -> ToolResult:
        try:
            arguments = self._tool.args_type().model_validate_json(call.arguments.strip() or "{}")
            value = await self._tool.run(arguments, CancellationToken())  # A plain function gets a thread.
        except (UsageError, RunStopped, Waiting):
            raise
        except Exception as error:
            return ToolResult(result=f"{type(error).__name__}: {error}", failed=True)
        return ToolResult(result=value if isinstance(value, str) else to_json(value, fallback=str).decode())


class Toolbox:
    """The tools of one agent."""

    def __init__(self, functions: Sequence[Callable[..., Any]]) -> None:
        self._tools = {tool.name: tool for tool in map(Tool, functions)}
        if len(self._tools) < len(functions):
            raise UsageError("Two tools have the same name; rename one.")
        self.offers = [tool.offer for tool in self._tools.values()]

    async def call(self, model: Model, call: Call, context: Context, steps: int) -> tuple[Call, Reply]:
        """Run the tools that the model asks for until it answers. Returns the last call, and its reply."""
        # Many servers cannot call a tool while they hold the reply to a schema.
        call = replace(call, schema=None, tools=self.offers)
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
            # The calls go back whole, since Gemini signs them.
            asked = {"role": "assistant", "content": reply.text or None, "tool_calls": reply.tool_calls}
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
