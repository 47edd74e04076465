"""The adapter that lets an AutoGen agent take a role in our protocols."""

import logging
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from copy import copy
from typing import Any

from autogen_agentchat.base import TaskRunner
from autogen_core import CancellationToken, FunctionCall, models
from autogen_core.tools import Tool, ToolSchema
from pydantic import BaseModel, ValidationError

from evenhand.agents.base import Agent, Capabilities
from evenhand.agents.llm import LLMAgent
from evenhand.agents.redaction import holds_secret
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context, ReplyT, RequestT, Responder
from evenhand.core.errors import EvenhandError, InvalidReply, Refusal, UsageError
from evenhand.core.models import Model

Factory = Callable[[models.ChatCompletionClient], TaskRunner]
_ToolCall = tuple[str, str, str]
"""A tool call's id, name and arguments. Some providers reuse ids."""
_USUAL_FIELDS = ("id", "type", "function", "index")
_NO_TEXT = "Reflect on tool use produced no valid text response"
"""AutoGen's error for a model that calls a tool when it should answer."""


def _is_unexpected(record: logging.LogRecord) -> bool:
    """A team logs each member's error with a traceback. Ours are raised again, and reported by the engine."""
    error = record.exc_info[1] if record.exc_info else None
    # The other members are then sent that error, and each logs that it has no handler for it.
    is_echo = isinstance(error, ValueError) and str(error).endswith("GroupChatError'>")
    return not (is_echo or isinstance(error, EvenhandError))


logging.getLogger("autogen_core").addFilter(_is_unexpected)


class AutoGenAgent(Agent[RequestT, ReplyT], stored_as="AutoGenAgent"):
    """An adapter in which an AutoGen agent writes the replies of an `LLMAgent`.

    `role` gives the name, model, prompt, reply type and check. `factory` builds the AutoGen agent, afresh for
    each request so that no history leaks. The client that it gets keeps to our limits, budget and record.
    """

    def __init__(self, role: LLMAgent[RequestT, ReplyT], factory: Factory) -> None:
        self.request_type, self.reply_type = role.request_type, role.reply_type
        super().__init__(role.name)
        self.role = role
        self._factory = factory

    @property
    def model(self) -> Model:
        return self.role.model

    @model.setter
    def model(self, model: Model) -> None:
        self.role = copy(self.role)  # The role may also sit elsewhere.
        self.role.model = model

    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        client = _Client(context, self.model, self.role.sampling)
        return await self.role.respond(request, _AutoGenContext(self._factory, client, context))

    def __capabilities__(self) -> Capabilities:
        return Capabilities(chat_role=self.role)


class _AutoGenContext:
    """A context that sends the role's calls to the AutoGen agent, as tasks."""

    def __init__(self, factory: Factory, client: "_Client", context: Context) -> None:
        self._factory = factory
        self._runner = factory(client)
        self._client = client
        self._context = context
        self._turns_sent = 0

    async def call(self, model: Model, call: Call) -> Reply:
        if self._client.cut_off and len(call.messages) == self._turns_sent:
            # The role asks again with more room, so the agent starts afresh, without its unfinished reply.
            self._client.sampling = {**self._client.sampling, "max_tokens": call.max_tokens}
            self._runner, self._turns_sent = self._factory(self._client), 0
        new = [turn["content"] for turn in call.messages[self._turns_sent :] if turn["role"] != "assistant"]
        self._turns_sent = len(call.messages)
        self._client.task, self._client.is_refusal = "\n\n".join(new), call.is_refusal
        try:
            text = (await self._runner.run(task=self._client.task)).messages[-1].to_text()
        except (RuntimeError, ValidationError) as error:
            if self._client.error:  # A team wraps its members' errors.
                raise self._client.error from None
            if self._client.cut_off:
                return Reply("", model.name, cut_off=True)
            if (
                isinstance(error, ValidationError)
                or str(error).startswith("ValidationError")
                or _NO_TEXT in str(error)
            ):
                problem = str(error).partition("\nTraceback")[0]
                raise InvalidReply(
                    f"The AutoGen agent could not use {model.name}'s reply: {problem}"
                ) from None
            raise
        if call.is_refusal and call.is_refusal(text):
            raise Refusal(text)
        return Reply(text, model.name, cut_off=self._client.cut_off)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        return await self._context.ask(agent, request)


class _Client(models.ChatCompletionClient):
    """An AutoGen model client that calls one of our models. It serves one request."""

    def __init__(self, context: Context, model: Model, sampling: Mapping[str, Any]) -> None:
        self._context = context
        self._model = model
        self.sampling = sampling
        self._used = models.RequestUsage(0, 0)
        self._extras: dict[_ToolCall, dict[str, Any]] = {}
        """What a provider added to each tool call, such as Gemini's signature. It must be sent back."""
        self._turn_fields: dict[_ToolCall, Mapping[str, Any]] = {}
        """What it added to each turn, such as its reasoning, by the turn's tool calls."""
        self.task = ""
        self.is_refusal: Callable[[str], bool] | None = None
        self.error: EvenhandError | None = None
        self.cut_off = False
        """Whether the latest reply ran into its cap."""

    async def create(
        self,
        messages: Sequence[models.LLMMessage],
        *,
        tools: Sequence[Tool | ToolSchema] = (),
        tool_choice: Tool | str = "auto",
        json_output: bool | type[BaseModel] | None = None,
        extra_create_args: Mapping[str, Any] = {},
        cancellation_token: CancellationToken | None = None,
    ) -> models.CreateResult:
        offered = [tool_choice] if isinstance(tool_choice, Tool) else () if tool_choice == "none" else tools
        forced = {"tool_choice": "required"} if offered and tool_choice != "auto" else {}
        call = Call(
            [self._whole(turn) for message in messages for turn in _turns(message, self._extras)],
            json_output.model_json_schema() if isinstance(json_output, type) else None,
            {**self.sampling, **forced, **extra_create_args},
            [_offer(tool.schema if isinstance(tool, Tool) else tool) for tool in offered],
            # Only a reply to the task can refuse it: a team's critic may well say "I cannot accept this".
            is_refusal=self.is_refusal if messages and messages[-1].content == self.task else None,
        )
        try:
            reply = await self._context.call(self._model, call)
        except EvenhandError as error:
            self.error = error
            raise
        self.cut_off = reply.cut_off
        self._used.prompt_tokens += reply.usage.input
        self._used.completion_tokens += reply.usage.output
        wanted = [FunctionCall(id=tool["id"], **tool["function"]) for tool in reply.tool_calls]
        for each, tool in zip(wanted, reply.tool_calls, strict=True):
            extra = {field: value for field, value in tool.items() if field not in _USUAL_FIELDS}
            self._extras[each.id, each.name, each.arguments] = extra
            self._turn_fields[each.id, each.name, each.arguments] = reply.turn_fields
        return models.CreateResult(
            finish_reason="function_calls" if wanted else "length" if reply.cut_off else "stop",
            content=wanted or reply.text,
            usage=models.RequestUsage(reply.usage.input, reply.usage.output),
            cached=False,
        )

    def _whole(self, turn: dict[str, Any]) -> dict[str, Any]:
        if not turn.get("tool_calls"):
            return turn
        first = turn["tool_calls"][0]
        key = first["id"], first["function"]["name"], first["function"]["arguments"]
        return {**turn, **self._turn_fields.get(key, {})}

    async def create_stream(
        self, messages: Sequence[models.LLMMessage], **options: Any
    ) -> AsyncGenerator[str | models.CreateResult]:
        yield await self.create(messages, **options)

    async def close(self) -> None:
        """The model outlives this client."""

    def actual_usage(self) -> models.RequestUsage:
        return self._used

    def total_usage(self) -> models.RequestUsage:
        return self._used

    def count_tokens(self, messages: Sequence[models.LLMMessage], **_: Any) -> int:
        return sum(len(str(message.content)) for message in messages) // 4

    def remaining_tokens(self, messages: Sequence[models.LLMMessage], **_: Any) -> int:
        raise UsageError("The model's window is not known; give the AutoGen context a `token_limit`.")

    @property
    def capabilities(self) -> models.ModelCapabilities:  # type: ignore[deprecated, unused-ignore]
        return {"vision": False, "function_calling": True, "json_output": True}

    @property
    def model_info(self) -> models.ModelInfo:
        return models.ModelInfo(
            vision=False,
            function_calling=True,
            json_output=True,
            structured_output=True,
            family=models.ModelFamily.UNKNOWN,
        )


def _offer(schema: ToolSchema) -> dict[str, Any]:
    """A tool as the model is told of it. AutoGen lists a bound secret as a default, so that is left out."""
    if "parameters" in schema:
        listed = schema["parameters"].get("properties", {}).items()
        kept = {name: each for name, each in listed if not holds_secret(name, each.get("default"))}
        schema = {**schema, "parameters": {**schema["parameters"], "properties": kept}}
    return {"type": "function", "function": schema}


def _turns(message: models.LLMMessage, extras: Mapping[_ToolCall, Mapping[str, Any]]) -> list[dict[str, Any]]:
    match message:
        case models.SystemMessage(content=text):
            return [{"role": "system", "content": text}]
        case models.UserMessage(content=str(text)):
            return [{"role": "user", "content": text}]
        case models.AssistantMessage(content=str(text)):
            return [{"role": "assistant", "content": text}]
        case models.AssistantMessage(content=list(wanted)):
            calls = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                    **extras.get((call.id, call.name, call.arguments), {}),
                }
                for call in wanted
            ]
            return [{"role": "assistant", "content": None, "tool_calls": calls}]
        case models.FunctionExecutionResultMessage(content=results):
            return [
                {"role": "tool", "tool_call_id": done.call_id, "content": done.content} for done in results
            ]
    raise UsageError("An AutoGen agent in one of our seats can send only text; leave the images out.")
