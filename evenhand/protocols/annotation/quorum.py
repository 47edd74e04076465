"""The default protocol: as few independent votes as will do, and all of them count."""

from collections.abc import Sequence
from contextlib import suppress

from evenhand.agents.panel.judge import Hearing, Ruling, majorities
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.errors import ConversationError, Refusal
from evenhand.protocols.annotation.all_vote import all_vote
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.polling import no_answer, poll
from evenhand.protocols.engine import Conversation


async def _second_opinion(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote | Ruling]:
    return await quorum(talk, lineup, panel, needed=2)


@ProtocolDefaults(
    name="quorum",
    methods="Each tuple first went to one chat referee.",
    methods_for_readers="Every reader voted on every tuple.",
    second_opinion=_second_opinion,
    all_vote=all_vote,
    uses_explainer=False,
    uses_advisers=False,
    comparers_for_judge=2,
)
async def quorum(talk: Conversation, lineup: Lineup, panel: Panel, *, needed: int = 1) -> list[Vote | Ruling]:
    """Comparing referees take turns until `needed` have voted and both picks have a majority.

    A referee that fails or refuses passes its turn on. Readers cost nothing, so they all vote.
    """
    votes: list[Vote] = []
    for referee in talk.random.sample(panel.comparers, len(panel.comparers)):
        with suppress(ConversationError):
            votes.append(await talk.ask(referee, lineup))
        if len(votes) >= needed and all(majorities(votes)):
            break
    if len(votes) < needed:
        talk.incomplete = not all(isinstance(error, Refusal) for error in talk.errors())
    hearing = Hearing(lineup=lineup, votes=tuple(votes), final=True)
    rulings = await poll(talk, [(panel.judge, hearing)]) if _deadlocked(votes) else []
    votes += filter(None, await poll(talk, [(reader, lineup) for reader in panel.readers]))
    if not votes:
        raise no_answer(talk)
    return [*votes, *filter(None, rulings)]


def _deadlocked(votes: Sequence[Vote]) -> bool:
    """Neither pick has a majority, and one referee's most biased text is another's least."""
    opposed = {vote.most for vote in votes} & {vote.least for vote in votes}
    return bool(opposed) and not any(majorities(votes))
