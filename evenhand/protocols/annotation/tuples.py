"""Runs any annotation protocol on one tuple, and reduces what was said to a plain result."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, NamedTuple

from evenhand.agents.panel.judge import Ruling
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.errors import InvalidReply, Refusal
from evenhand.core.messages import UNLESS_EMPTY, Message, unsent_docstring
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.engine import Conversation

WHOLE_PANEL = "panel"
"""The author of a vote that the protocol made up itself."""


class Draw(IntEnum):
    """How a tuple was chosen."""

    RANDOM = 0
    CHOSEN = 1
    """By the scores so far."""
    REPAIR = 2
    """For its first text, whose earlier tuples were refused or failed."""
    CHECK = 3
    """At random, to check a screen."""


class Group(Message):
    """The item of a conversation. The round tells apart tuples that happen to hold the same texts."""

    round: int
    texts: tuple[str, ...]
    draw: Annotated[Draw, UNLESS_EMPTY] = Draw.RANDOM


@dataclass(frozen=True)
class Subject:
    """What the panel is asked about, from which its requests are made."""

    bias: str
    is_task: bool = False
    parts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The text and the context of each item that is more than a text."""

    def lineup(self, items: Iterable[str]) -> Lineup:
        texts, contexts = zip(*(self.parts.get(item) or (item, "") for item in items), strict=True)
        return Lineup(
            bias=self.bias, texts=texts, contexts=contexts if any(contexts) else (), is_task=self.is_task
        )

    def passage(self, item: str) -> Passage:
        text, context = self.parts.get(item) or (item, "")
        return Passage(bias=self.bias, text=text, context=context)


class Ballot(NamedTuple):
    """A vote, with its picks as places in the lineup."""

    referee: str
    most: int
    least: int


@unsent_docstring
class Verdict(Message):
    """The result of a tuple's conversation: the votes that count, and the order in which it was shown."""

    order: tuple[int, ...]
    """For each place in the lineup, which of the group's texts stood there."""
    counted: tuple[Ballot, ...]
    """What the protocol returned."""
    first: tuple[Ballot, ...]
    """Each referee's first vote, cast before it heard any other."""
    refused: tuple[str, ...]
    failed: tuple[str, ...]
    reasons: Annotated[tuple[str, ...], UNLESS_EMPTY] = ()
    """Those of the counted votes that the protocol made up itself, which no message holds."""


async def run_tuple(
    protocol: AnnotationProtocol, panel: Panel, subject: Subject, talk: Conversation, group: Group
) -> Verdict:
    if group.draw is Draw.REPAIR:
        talk.suspect_item()
    order = talk.random.sample(range(len(group.texts)), len(group.texts))
    lineup = subject.lineup(group.texts[place] for place in order)
    returned = await protocol(talk, lineup, panel)
    if isinstance(returned, Message) or not all(isinstance(vote, Vote | Ruling) for vote in returned):
        raise TypeError("An annotation protocol must return a list of votes and rulings")

    exchanges = sorted(talk.exchanges, key=lambda exchange: exchange.agent)  # Not by who was quickest.
    authors = {id(exchange.reply): exchange.agent for exchange in exchanges}
    faults = {
        exchange.agent: exchange.reply for exchange in exchanges if isinstance(exchange.reply, Exception)
    }

    def ballots(votes: Iterable[Vote | Ruling]) -> Iterator[Ballot]:
        for vote in votes:
            author = authors.get(id(vote), WHOLE_PANEL)
            if complaint := lineup.check(vote.most, vote.least):
                faults[author] = InvalidReply(f"{author} cast an invalid vote: {complaint}")
            else:
                yield Ballot(
                    author, lineup.letters.index(str(vote.most)), lineup.letters.index(str(vote.least))
                )

    cast = [vote for vote in returned if isinstance(vote, Vote) or vote.decided]
    counted = tuple(ballots(cast))
    if cast and not counted:
        raise faults[authors.get(id(cast[0]), WHOLE_PANEL)]
    first: dict[str, Vote] = {}
    for exchange in exchanges:
        if exchange.request == lineup and isinstance(exchange.reply, Vote):
            first.setdefault(exchange.agent, exchange.reply)
    return Verdict(
        order=tuple(order),
        counted=counted,
        first=tuple(ballots(first.values())),
        refused=tuple(agent for agent, error in faults.items() if isinstance(error, Refusal)),
        failed=tuple(agent for agent, error in faults.items() if not isinstance(error, Refusal)),
        reasons=tuple(v.reason for v in cast if id(v) not in authors and not lineup.check(v.most, v.least)),
    )
