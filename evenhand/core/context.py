"""What an agent may do while it answers."""

from typing import Protocol, TypeVar

from evenhand.core.calls import Call, Reply
from evenhand.core.messages import Message
from evenhand.core.models import Model

Request_contra = TypeVar("Request_contra", bound=Message, contravariant=True)
Reply_co = TypeVar("Reply_co", covariant=True)
RequestT = TypeVar("RequestT", bound=Message)
ReplyT = TypeVar("ReplyT")


class Responder(Protocol[Request_contra, Reply_co]):
    """An agent, as the layers below `evenhand.agents` see one."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...

    @property
    def shareable(self) -> bool: ...

    @property
    def request_type(self) -> type[Message]: ...

    @property
    def reply_type(self) -> type[Reply_co]: ...

    async def respond(self, request: Request_contra, context: "Context") -> Reply_co: ...


class Context(Protocol):
    """An agent's access to models and other agents. Everything through it is limited and recorded."""

    async def call(self, model: Model, call: Call) -> Reply:
        """Call a model. Raises `Refusal` if it declines."""

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        """Ask another agent."""
