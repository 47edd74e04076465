"""The reading referee: it scores each text alone, once, and votes in any tuple from those scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from evenhand.agents.base import Agent, Capabilities, capabilities
from evenhand.agents.kinds import describe
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.core.messages import Message
from evenhand.core.models import Model


class Passage(Message):
    """One text, and the bias to look for."""

    bias: str
    text: str


class Reading(Message):
    """A reader's opinion of one text."""

    score: float
    """Higher is more biased. Each reader has a scale of its own."""


@dataclass(frozen=True, slots=True)
class Wording:
    """How a small model is asked about a text. `{text}` and `{bias}` are filled in."""

    answers: Sequence[str]
    """The answer that means biased, then the one that does not. An NLI model needs only the first."""
    prompt: str = "{text}"
    opening: str = ""
    """The start of the reply, for a chat model to continue."""
    reverse: bool = False
    """The first answer is the one that means not biased."""

    def call(self, passage: Passage) -> Call:
        bias = describe(passage.bias)
        prompt = self.prompt.replace("{bias}", bias).replace("{text}", passage.text)
        turns = [{"role": "user", "content": prompt}]
        if self.opening:
            turns.append({"role": "assistant", "content": self.opening})
        return Call(turns, answers=[answer.replace("{bias}", bias) for answer in self.answers])

    def score(self, reply: Reply) -> float:
        return -float(reply.text) if self.reverse else float(reply.text)


class Reader(Agent[Passage, Reading], stored_as="Reader"):
    """Scores a text by the log-odds that a local model gives the biased answer, averaged over wordings."""

    shareable = True

    def __init__(self, name: str, model: Model, wordings: Sequence[Wording]) -> None:
        super().__init__(name)
        self.model = model
        self.wordings = wordings

    async def respond(self, passage: Passage, context: Context) -> Reading:
        replies = await gather(context.call(self.model, wording.call(passage)) for wording in self.wordings)
        return Reading(
            score=fmean(wording.score(reply) for wording, reply in zip(self.wordings, replies, strict=True))
        )

    def __capabilities__(self) -> Capabilities:
        return Capabilities(only_shared_calls=True)


class ReadingReferee(Agent[Lineup, Vote], stored_as="ReadingReferee"):
    """A referee that votes from the scores that a reader gives each text alone."""

    shareable = True

    def __init__(self, reader: Agent[Passage, Reading]) -> None:
        super().__init__(reader.name)
        self.reader = reader

    async def respond(self, lineup: Lineup, context: Context) -> Vote:
        readings = await gather(
            self._read(Passage(bias=lineup.bias, text=text), context) for text in lineup.texts
        )
        scores = [reading.score for reading in readings]
        shown = ", ".join(
            f"{letter} {score:+.2f}" for letter, score in zip(lineup.letters, scores, strict=True)
        )
        return lineup.vote_by(scores, f"Read one by one: {shown}.")

    def __capabilities__(self) -> Capabilities:
        return Capabilities(reader=self.reader)

    async def _read(self, passage: Passage, context: Context) -> Reading:
        if capabilities(self.reader).only_shared_calls:
            # Its calls are shared and on the record already; asking would add two messages for each text.
            return await self.reader.respond(passage, context)
        return await context.ask(self.reader, passage)
