"""Asking several agents at once, so that the failure of one does not lose the others' replies."""

from collections.abc import Iterable

from evenhand.core.context import ReplyT, RequestT, Responder
from evenhand.core.errors import ConversationError, Refusal
from evenhand.core.gathering import gather, gravest
from evenhand.protocols.engine import Conversation


async def poll(
    talk: Conversation, requests: Iterable[tuple[Responder[RequestT, ReplyT], RequestT]]
) -> list[ReplyT | None]:
    """The replies in order, with None for a refusal or a failure. The next run retries failures."""

    async def attempt(agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT | None:
        try:
            return await talk.ask(agent, request)
        except ConversationError as error:
            talk.incomplete |= not isinstance(error, Refusal)
            return None

    return await gather(attempt(*pair) for pair in requests)


def no_answer(talk: Conversation) -> BaseException:
    """The error to end on when nobody gave a usable reply."""
    return gravest(talk.errors())
