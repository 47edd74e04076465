"""A debate, in which referees who disagree read each other's reasons and may revise their votes."""

from evenhand.agents.explainer import Text
from evenhand.agents.panel.judge import Hearing, Ruling
from evenhand.agents.panel.referee import Lineup, Rebuttal, Vote, quote
from evenhand.core.gathering import gather
from evenhand.explainers.words import Explanation
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.polling import no_answer, poll
from evenhand.protocols.engine import Conversation


@ProtocolDefaults(
    name="debate",
    methods="Under the debate protocol, every referee first voted alone, and its last vote counted.",
    takes_rounds=True,
    uses_advisers=False,
)
async def debate(talk: Conversation, lineup: Lineup, panel: Panel, *, rounds: int = 2) -> list[Vote | Ruling]:
    """All vote. While they differ, each reads the others' reasons and may revise.

    A round in which nobody moves is the last. If they still differ, the judge rules.
    """
    opening = await poll(talk, [(referee, lineup) for referee in panel.referees])
    votes = {referee: vote for referee, vote in zip(panel.referees, opening, strict=True) if vote}
    if not votes:
        raise no_answer(talk)

    def picks() -> list[tuple[str, str]]:
        return [(vote.most, vote.least) for vote in votes.values()]

    def unanimous() -> bool:
        return len(set(picks())) == 1

    # Readers score each text once, so they take no part in later rounds.
    speakers = [referee for referee in panel.comparers if referee in votes]
    evidence = await _evidence(talk, lineup, panel) if speakers and rounds and not unanimous() else []
    for _ in range(rounds):
        if unanimous():
            break
        others = {speaker: [votes[other] for other in votes if other is not speaker] for speaker in speakers}
        revised = await poll(
            talk, [(s, Rebuttal.of(lineup, votes[s], others[s], evidence)) for s in speakers]
        )
        before = picks()
        votes |= {speaker: vote for speaker, vote in zip(speakers, revised, strict=True) if vote}
        if picks() == before:
            break

    hearing = Hearing(lineup=lineup, votes=tuple(votes.values()), final=True)
    rulings = [] if unanimous() else await poll(talk, [(panel.judge, hearing)])
    return [*votes.values(), *filter(None, rulings)]


async def _evidence(talk: Conversation, lineup: Lineup, panel: Panel) -> list[str]:
    if (explainer := panel.explainer) is None:
        return []
    explanations = await gather(talk.ask(explainer, Text(text=text)) for text in lineup.texts)
    return list(map(_in_words, explanations))


def _in_words(explanation: Explanation) -> str:
    words = ", ".join(word.word for word in explanation.ranked()[:3])
    return f"{explanation.probability:.0%} likely to be biased, most for {quote(words)}"
