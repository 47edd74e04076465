"""One agent's replies to many requests, on the record so that none is worked out twice."""

from collections.abc import Sequence

from evenhand.agents.base import Agent
from evenhand.core.context import ReplyT, RequestT
from evenhand.core.errors import RunStopped
from evenhand.protocols.engine import Engine
from evenhand.workflows.progress import meter


async def ask_each(
    engine: Engine, agent: Agent[RequestT, ReplyT], requests: Sequence[RequestT]
) -> list[ReplyT]:
    replies = {}
    with meter(agent.name.capitalize(), len(requests), shown=len(requests) > 200) as bar:
        async for outcome in engine.map(
            lambda talk, request: talk.ask(agent, request), requests, stage=agent.name
        ):
            if outcome.result is None:
                raise RunStopped(f"{agent.name} gave no reply ({outcome.error}); run it again.")
            replies[outcome.index] = outcome.result
            bar.count(failed=False)
    return [replies[index] for index in range(len(requests))]
