"""Asking several agents without letting one's failure cost the others their say."""

from collections.abc import Awaitable, Iterable
from typing import TypeVar

from evenhand.core.errors import ConversationError
from evenhand.core.gathering import gather, gravest
from evenhand.protocols.engine import Conversation

T = TypeVar("T")


async def poll(requests: Iterable[Awaitable[T]]) -> list[T | None]:
    """The replies in order, with None from any agent that failed or refused."""

    async def attempt(request: Awaitable[T]) -> T | None:
        try:
            return await request
        except ConversationError:
            return None

    return await gather(map(attempt, requests))


def no_answer(talk: Conversation) -> BaseException:
    """The error to end on when nobody gave a usable reply."""
    return gravest(exchange.reply for exchange in talk.exchanges if isinstance(exchange.reply, Exception))
