"""The default protocol."""

from collections.abc import Iterable

from evenhand.agents.referee import Lineup, Referee, Vote
from evenhand.core.errors import ConversationError
from evenhand.core.gathering import gather, gravest
from evenhand.protocols.engine import Conversation
from evenhand.protocols.panel import Panel


async def quorum(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote]:
    """Referees vote independently, and every valid vote counts."""
    votes, errors = await poll(talk, panel.referees, lineup)
    if not votes:
        raise gravest(errors)
    return votes


async def poll(
    talk: Conversation, referees: Iterable[Referee], lineup: Lineup
) -> tuple[list[Vote], list[ConversationError]]:
    """Ask referees at once, and keep one's failure from costing the others their votes."""

    async def ask(referee: Referee) -> Vote | ConversationError:
        try:
            return await talk.ask(referee, lineup)
        except ConversationError as error:
            return error

    replies = await gather(map(ask, referees))
    return [r for r in replies if isinstance(r, Vote)], [r for r in replies if not isinstance(r, Vote)]
