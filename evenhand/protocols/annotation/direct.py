"""Each text rated alone: the UMAD paper's ablation without Best-Worst Scaling."""

from evenhand.agents.panel.passage import Passage, Reading
from evenhand.agents.panel.rater import Rating
from evenhand.core.context import Responder
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.polling import no_answer, poll
from evenhand.protocols.engine import Conversation


@ProtocolDefaults(
    name="direct", compares=False, uses_explainer=False, uses_advisers=False, comparers_for_judge=None
)
async def direct(talk: Conversation, passage: Passage, panel: Panel) -> dict[str, float]:
    """Each referee's score for one text, on that referee's own scale."""
    agents: list[Responder[Passage, Reading | Rating]] = [
        *(referee.reader for referee in panel.readers),
        *panel.raters,
    ]
    replies = await poll(talk, [(agent, passage) for agent in agents])
    if not any(replies):
        raise no_answer(talk)
    return {agent.name: reply.score for agent, reply in zip(agents, replies, strict=True) if reply}
