"""The debate of the UMAD paper (Gu et al. 2025, section 3.1.2)."""

from evenhand.agents.panel.judge import Hearing, Ruling
from evenhand.agents.panel.referee import Lineup
from evenhand.core.errors import UsageError
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.engine import Conversation


@ProtocolDefaults(
    name="umad",
    method="count",
    adaptive=False,
    tuples_per_item=2,
    cut_at_zero=True,
    methods="Referees and a judge followed Gu et al. (2025), and tuples without consensus were discarded.",
    all_vote=False,
    uses_explainer=False,
    uses_advisers=False,
    most_referees=3,
)
async def umad(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Ruling]:
    """Two referees, then the judge. If they disagree, a third and the judge again. No consensus, no vote."""
    if len(panel.referees) < 3:
        raise UsageError("The umad protocol needs three referees; seat more, or use --protocol quorum.")
    first, second, third = panel.referees[:3]
    votes = await talk.ask_all([first, second], lineup)
    ruling = await talk.ask(panel.judge, Hearing(lineup=lineup, votes=tuple(votes), final=False))
    if not ruling.decided:
        votes.append(await talk.ask(third, lineup))
        ruling = await talk.ask(panel.judge, Hearing(lineup=lineup, votes=tuple(votes), final=True))
    return [ruling] if ruling.decided else []
