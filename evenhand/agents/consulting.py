"""Keeps agents that consult each other through tools from doing so without end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from evenhand.agents.base import capabilities
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context, ReplyT, RequestT, Responder
from evenhand.core.errors import UsageError
from evenhand.core.models import Model

MAX_DEPTH = 4
"""How many agents may be consulted one inside another. Each level multiplies the calls."""
_chain: ContextVar[tuple[Any, ...]] = ContextVar("chain", default=())
"""The agents that are waiting for a tool in this task, the outermost first."""


@contextmanager
def using_tools(agent: Any) -> Iterator[None]:
    """Note that an agent's tools may run. A cycle among agents that are tools is found before any call."""
    check_chain(_chain.get(), agent)
    token = _chain.set((*_chain.get(), agent))
    try:
        yield
    finally:
        _chain.reset(token)


class ToolContext:
    """The `Context` of a tool. It checks before it asks, since a shareable agent would wait for itself."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def call(self, model: Model, call: Call) -> Reply:
        return await self._context.call(model, call)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        check_chain(_chain.get(), agent)
        return await self._context.ask(agent, request)


def check_chain(above: Sequence[Any], agent: Any) -> None:
    """Raise `UsageError` if asking `agent` from under those `above` could go in a circle or too deep."""
    chain = [*above, agent]
    path = " -> ".join(each.name for each in chain)
    if any(each is agent for each in above):
        raise UsageError(f"Agents consult each other in a cycle ({path}); take one out of the other's tools.")
    if len(above) > MAX_DEPTH:
        raise UsageError(
            f"Agents consult each other more than {MAX_DEPTH} deep ({path}); ask some from the protocol."
        )
    for consulted in capabilities(agent).consulted:
        check_chain(chain, consulted)
