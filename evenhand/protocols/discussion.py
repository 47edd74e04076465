"""A discussion: agents speak in turn over a shared history. It uses only the public API."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from evenhand.agents.base import Agent
from evenhand.agents.discussion import Discussion, LineupDiscussion, Remark
from evenhand.agents.panel.judge import Hearing, Ruling
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.errors import ConversationError, Refusal
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.engine import Conversation

DiscussionT = TypeVar("DiscussionT", bound=Discussion)


async def discuss(
    talk: Conversation,
    speakers: Sequence[Agent[Any, Any]],
    so_far: DiscussionT,
    *,
    rounds: int = 2,
    until: Callable[[DiscussionT], object] = lambda _: False,
    skip_failures: bool = False,
) -> DiscussionT:
    """Give each speaker a turn, for `rounds` rounds or `until` the discussion passes a test after one.

    A speaker's failure or refusal is raised, since the others alone might decide otherwise. With
    `skip_failures` the speaker only loses its turn, and its error is in `talk.errors()`.
    """
    earlier_errors = len(talk.errors())
    for _ in range(rounds):
        for speaker in speakers:
            turn = so_far.model_copy(update={"next_speaker": speaker.name})
            if skip_failures:
                said = await _hear(talk, speaker, turn)
            else:
                said = [Remark(speaker=speaker.name, said=await talk.ask(speaker, turn))]
            so_far = so_far.model_copy(update={"remarks": (*so_far.remarks, *said)})
        if until(so_far):
            break
    if (errors := talk.errors()[earlier_errors:]) and not so_far.remarks:
        raise max(errors, key=lambda error: not isinstance(error, Refusal))
    return so_far


@ProtocolDefaults(
    name="discussion",
    methods="Under the discussion protocol, every referee first voted alone, and its last vote counted.",
    takes_rounds=True,
    uses_explainer=False,
)
async def discussion(
    talk: Conversation, lineup: Lineup, panel: Panel, *, rounds: int = 2
) -> list[Vote | Ruling]:
    """All vote alone. Advisers and referees then speak in turn until they agree.

    A round in which nobody moves is the last. If they still differ, the judge rules.
    """
    opening = [remark for referee in panel.referees for remark in await _hear(talk, referee, lineup)]
    if not opening:
        raise max(talk.errors(), key=lambda error: not isinstance(error, Refusal))
    heard = LineupDiscussion(**dict(lineup), remarks=tuple(opening))

    def votes(so_far: Discussion) -> list[Vote]:
        return [
            vote for name, vote in so_far.latest().items() if name in (each.name for each in panel.referees)
        ]

    def picks(so_far: Discussion) -> list[tuple[str, str]]:
        return [(vote.most, vote.least) for vote in votes(so_far)]

    def agreed(so_far: Discussion) -> bool:
        return len(set(picks(so_far))) == 1

    if panel.comparers and (panel.advisers or not agreed(heard)):  # Readers cannot change their votes.
        speakers = [*panel.advisers, *panel.comparers]
        for _ in range(rounds):
            before = picks(heard)
            heard = await discuss(talk, speakers, heard, rounds=1, skip_failures=True)
            if agreed(heard) or picks(heard) == before:
                break
    hearing = Hearing(lineup=heard, votes=tuple(votes(heard)), final=True)
    rulings = [] if agreed(heard) else await _hear(talk, panel.judge, hearing)
    return [*votes(heard), *(ruling.said for ruling in rulings)]


async def _hear(talk: Conversation, agent: Agent[Any, Any], request: Any) -> list[Remark]:
    try:
        return [Remark(speaker=agent.name, said=await talk.ask(agent, request))]
    except ConversationError as error:
        talk.incomplete |= not isinstance(error, Refusal)
        return []
