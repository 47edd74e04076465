"""The adapter that lets an AutoGen agent take a role in our protocols."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from copy import copy
from typing import Any

from autogen_agentchat.base import TaskRunner
from autogen_core import CancellationToken, FunctionCall, models
from autogen_core.tools import Tool, ToolSchema
from pydantic import BaseModel

from evenhand.agents.base import Agent, Capabilities
from evenhand.agents.llm import LLMAgent
from evenhand.agents.redaction import holds_secret
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context, ReplyT, RequestT, Responder
from evenhand.core.errors import Refusal, UsageError
from evenhand.core.models import Model

Factory = Callable[[models.ChatCompletionClient], TaskRunner]
_ToolCall = tuple[str, str, str]
"""A tool call's id, name and arguments. Some providers reuse ids."""
_USUAL_FIELDS = ("id", "type", "function", "index")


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
        return await self.role.respond(request, _AutoGenContext(self._factory(client), client, context))

    def __capabilities__(self) -> Capabilities:
        return Capabilities(chat_role=self.role)


class _AutoGenContext:
    """A context that sends the role's calls to the AutoGen agent, as tasks."""

    def __init__(self, runner: TaskRunner, client: "_Client", context: Context) -> None:
        self._runner = runner
        self._client = client
        self._context = context
        self._turns_sent = 0

    async def call(self, model: Model, call: Call) -> Reply:
        new = [turn["content"] for turn in call.messages[self._turns_sent :] if turn["role"] != "assistant"]
        self._turns_sent = len(call.messages)
        self._client.task, self._client.is_refusal = "\n\n".join(new), call.is_refusal
        try:
            text = (await self._runner.run(task=self._client.task)).messages[-1].to_text()
        except RuntimeError as error:  # A team wraps its members' errors.
            if self._client.refusal:
                raise self._client.refusal from error
            raise
        if call.is_refusal and call.is_refusal(text):
            raise Refusal(text)
        return Reply(text, model.name)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        return await self._context.ask(agent, request)


class _Client(models.ChatCompletionClient):
    """An AutoGen model client that calls one of our models. It serves one request."""

    def __init__(self, context: Context, model: Model, sampling: Mapping[str, Any]) -> None:
        self._context = context
        self._model = model
        self._sampling = sampling
        self._used = models.RequestUsage(0, 0)
        self._extras: dict[_ToolCall, dict[str, Any]] = {}
        """What a provider added to each tool call, such as Gemini's signature. It must be sent back."""
        self.task = ""
        self.is_refusal: Callable[[str], bool] | None = None
        self.refusal: Refusal | None = None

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
            [turn for message in messages for turn in _turns(message, self._extras)],
            json_output.model_json_schema() if isinstance(json_output, type) else None,
            {**self._sampling, **forced, **extra_create_args},
            [_offer(tool.schema if isinstance(tool, Tool) else tool) for tool in offered],
            # Only a reply to the task can refuse it: a team's critic may well say "I cannot accept this".
            is_refusal=self.is_refusal if messages and messages[-1].content == self.task else None,
        )
        try:
            reply = await self._context.call(self._model, call)
        except Refusal as refusal:
            self.refusal = refusal
            raise
        self._used.prompt_tokens += reply.usage.input
        self._used.completion_tokens += reply.usage.output
        wanted = [FunctionCall(id=tool["id"], **tool["function"]) for tool in reply.tool_calls]
        for each, tool in zip(wanted, reply.tool_calls, strict=True):
            extra = {field: value for field, value in tool.items() if field not in _USUAL_FIELDS}
            self._extras[each.id, each.name, each.arguments] = extra
        return models.CreateResult(
            finish_reason="function_calls" if wanted else "length" if reply.cut_off else "stop",
            content=wanted or reply.text,
            usage=models.RequestUsage(reply.usage.input, reply.usage.output),
            cached=False,
        )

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
