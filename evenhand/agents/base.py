"""The base of every role."""

import inspect
from abc import abstractmethod
from functools import cached_property
from pathlib import PurePath
from typing import Any, Generic, Self, TypeVar, get_args, get_origin

from evenhand.agents.teams import TeamMember
from evenhand.core.context import Context, ReplyT, RequestT
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.core.messages import Message


class Agent(TeamMember, Generic[RequestT, ReplyT]):
    """A typed function with a name.

    It keeps no state between requests, so one instance serves any number of conversations at once.
    """

    request_type: type[RequestT]
    reply_type: type[ReplyT]
    shareable: bool = False
    """The reply depends on the request alone, so that every conversation may share it."""
    _settings: list[tuple[Any, Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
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
        agent._settings = [pair for pair in given if isinstance(pair[1], str | int | float | PurePath | None)]
        return agent

    def __init__(self, name: str) -> None:
        if not name.isidentifier():
            raise UsageError(f"An agent cannot be named {name!r}; use letters, digits and underscores.")
        for attribute in ("request_type", "reply_type"):
            kind = getattr(self, attribute, None)
            if isinstance(kind, TypeVar) or not (isinstance(kind, type) and issubclass(kind, Message)):
                raise UsageError(
                    f"{type(self).__name__} must name two Message classes, as in `Agent[Claim, Finding]`."
                )
        super().__init__(name, description=(type(self).__doc__ or name).strip().splitlines()[0])

    @abstractmethod
    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        """Answer one request, calling models and asking other agents through `context`."""

    @cached_property
    def fingerprint(self) -> str:
        """For an agent that calls no model, recorded replies are reused for as long as this stays the same.

        It follows the source of `respond`, and the strings, numbers and paths that the agent was made with.
        Override it if anything else shapes the reply.
        """
        try:
            source = inspect.getsource(type(self).respond)
        except OSError:  # Typed in at a prompt.
            source = ""
        return digest(type(self).__qualname__, source, encode(self._settings))
