"""`--all-vote`: every referee votes on every tuple, so that each can be scored alone."""

from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.polling import no_answer, poll
from evenhand.protocols.engine import Conversation


@ProtocolDefaults(
    name="plenary",
    methods="Every referee voted on every tuple, without seeing the others' votes.",
    counts_like="quorum",
    uses_explainer=False,
    uses_advisers=False,
    comparers_for_judge=None,
)
async def all_vote(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote]:
    if votes := list(filter(None, await poll(talk, [(referee, lineup) for referee in panel.referees]))):
        return votes
    raise no_answer(talk)
