"""`--all-vote`: every referee votes on every tuple, so that each can be scored alone."""

from evenhand.agents.referee import Lineup, Vote
from evenhand.protocols.engine import Conversation
from evenhand.protocols.panel import Panel
from evenhand.protocols.polling import no_answer, poll


async def plenary(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote]:
    if votes := list(filter(None, await poll(talk, [(referee, lineup) for referee in panel.referees]))):
        return votes
    raise no_answer(talk)
