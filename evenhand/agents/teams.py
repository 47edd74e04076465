"""The methods that let an Evenhand agent work in an AutoGen team."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage, TextMessage
from autogen_core import CancellationToken, MessageHandlerContext
from pydantic import ValidationError
from pydantic_core import to_json

from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context, ReplyT, RequestT, Responder
from evenhand.core.errors import Refusal, UsageError
from evenhand.core.messages import Message
from evenhand.core.models import Model, Report

_TYPE = "evenhand.type"


class TeamMember(BaseChatAgent):
    """An AutoGen chat agent that answers through `respond`."""

    request_type: type[Any]

    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, description)
        # A team hands over only what is new, so the chat so far is kept here, apart for each team.
        self._chats: dict[str, list[BaseChatMessage]] = {}

    @abstractmethod
    async def respond(self, request: Any, context: Context) -> Any: ...

    def request_from(self, chat: Sequence[BaseChatMessage]) -> Message:
        """Make this agent's request from a team's chat so far. Override it to suit your team.

        It takes the newest message that is the request as JSON. If the request has just one required
        field, plain text from anyone but an Evenhand agent fills that too.
        """
        kind: type[Message] = self.request_type
        required = [name for name, field in kind.model_fields.items() if field.is_required()]
        for message in reversed(chat):
            with suppress(ValidationError):
                return kind.model_validate_json(message.to_text())
            if len(required) == 1 and _TYPE not in message.metadata:
                with suppress(ValidationError):
                    return kind.model_validate({required[0]: message.to_text()})
        raise UsageError(f"{self.name} found no {kind.__name__} in the chat; override its `request_from`.")

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (TextMessage,)

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        chat = self._chats.setdefault(team, []) if (team := _current_team()) else []
        chat += messages
        reply = await self.respond(self.request_from(chat), _Unrecorded())
        content = reply if isinstance(reply, str) else to_json(reply).decode()
        metadata = {_TYPE: type(reply).__name__}
        chat.append(TextMessage(source=self.name, content=content, metadata=metadata))
        return Response(chat_message=chat[-1])

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._chats.pop(_current_team(), None)


def _current_team() -> str:
    try:
        return MessageHandlerContext.agent_id().key
    except RuntimeError:
        return ""


class _Unrecorded:
    """The `Context` outside an engine: models pace and retry as usual, and nothing is stored."""

    async def call(self, model: Model, call: Call) -> Reply:
        reply = await model.complete(call, Report())
        if reply.refusal is not None:
            raise Refusal(reply.refusal)
        return reply

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        return await agent.respond(request, self)
