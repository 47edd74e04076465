"""The base class of every agent, with the methods that let it work in an AutoGen team."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar, get_args, get_origin

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage, TextMessage
from autogen_core import CancellationToken, MessageHandlerContext
from pydantic import ValidationError
from pydantic_core import to_json

from evenhand.agents.identity import SCALAR, STORED_NAMES, digest_data, extend_fingerprint, fingerprint_of
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context, ReplyT, RequestT, Responder
from evenhand.core.errors import Refusal, UsageError
from evenhand.core.messages import Message, is_message_type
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


class Capabilities(NamedTuple):
    """What an agent can do besides responding. Get them with `capabilities(agent)`."""

    reader: "Agent[Any, Any] | None" = None
    """The agent that scores each text alone, if this one votes from its scores."""
    chat_role: Any = None
    """The `LLMAgent` whose model, prompt and sampling it answers with, or None."""
    only_shared_calls: bool = False
    """Its reply follows from shared calls alone, so it need not be recorded as a message."""
    tools: Sequence[object] = ()
    """What its model is told of the functions that it may call."""
    consulted: Sequence["Agent[Any, Any]"] = ()
    """The agents among its tools."""


class Agent(TeamMember, Generic[RequestT, ReplyT]):
    """A typed function with a name.

    It keeps no state between requests, so one instance serves any number of conversations at once.
    """

    request_type: type[RequestT]
    reply_type: type[ReplyT]
    shareable: bool = False
    """The reply depends on the request alone, so that every conversation may share it."""
    _settings: list[tuple[Any, Any]]
    __data: str

    def __init_subclass__(cls, stored_as: str | None = None, **options: Any) -> None:
        """`stored_as` is for built-in roles: their name in the transcript, whatever the class is called."""
        super().__init_subclass__(**options)
        if stored_as:
            STORED_NAMES[cls] = stored_as
        for base in cls.__dict__.get("__orig_bases__", ()):
            origin = get_origin(base)
            if isinstance(origin, type) and issubclass(origin, Agent):
                given = dict(zip(origin.__parameters__, get_args(base), strict=True))  # type: ignore[attr-defined]
                for name, variable in (("request_type", RequestT), ("reply_type", ReplyT)):  # type: ignore[misc]
                    inherited = getattr(origin, name, variable)
                    setattr(cls, name, given.get(inherited, inherited))

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        agent = super().__new__(cls)
        given = [*enumerate(arguments), *sorted(options.items())]
        agent._settings = [pair for pair in given if isinstance(pair[1], SCALAR)]
        # A built-in role's data is in its calls, or else it extends its fingerprint itself.
        agent.__data = "" if cls in STORED_NAMES else digest_data(given)
        return agent

    def __init__(self, name: str) -> None:
        if not name.isidentifier():
            raise UsageError(f"An agent cannot be named {name!r}; use letters, digits and underscores.")
        request, reply = (getattr(self, each, ReplyT) for each in ("request_type", "reply_type"))  # type: ignore[misc]
        if not is_message_type(request) or isinstance(reply, TypeVar):
            raise UsageError(
                f"{type(self).__name__} must name a Message class and the type of its reply, "
                "as in `Agent[Claim, Finding]` or `Agent[Claim, str]`."
            )
        super().__init__(name, description=(type(self).__doc__ or name).strip().splitlines()[0])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _settings_of(type(self)) and hasattr(self, name):
            before, after = (digest_data([(name, [each])]) for each in (getattr(self, name), value))
            if before != after:
                self.fingerprint = extend_fingerprint(self.fingerprint, after)
        super().__setattr__(name, value)

    @abstractmethod
    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        """Answer one request, calling models and asking other agents through `context`."""

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what shapes the replies. If it changes, an agent that calls no model is asked afresh.

        It follows the class's name, the source of `respond`, and the plain data that the agent was made with:
        strings, numbers, paths, collections, messages and dataclasses. It also follows a new value for
        a class attribute or an attribute named after an argument. Override it if anything else matters.
        """
        return fingerprint_of(type(self), self._settings, self.__data)

    def __capabilities__(self) -> Capabilities:
        # Not plain attributes, since a user's subclass may have its own `reader` or `chat_role`.
        return Capabilities()


@cache
def _settings_of(role: type[Agent[Any, Any]]) -> frozenset[str]:
    """The arguments and class attributes that a user's classes add, unless they override `fingerprint`."""
    if role.fingerprint is not Agent.fingerprint:
        return frozenset()
    own = [
        vars(base) for base in role.__mro__ if issubclass(base, Agent) and base not in (Agent, *STORED_NAMES)
    ]
    arguments = (
        name for each in own if "__init__" in each for name in inspect.signature(each["__init__"]).parameters
    )
    attributes = (name for each in own for name, value in each.items() if not hasattr(value, "__get__"))
    return frozenset({*arguments, *attributes})


def capabilities(agent: Agent[Any, Any]) -> Capabilities:
    """What an agent can do. One that only follows the `Responder` protocol can do none of it."""
    return agent.__capabilities__() if hasattr(agent, "__capabilities__") else Capabilities()
