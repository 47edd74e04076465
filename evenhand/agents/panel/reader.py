"""The reading referee: it scores each text alone, once, and votes in any tuple from those scores."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from statistics import fmean
from typing import Any

from evenhand.agents.base import Agent, Capabilities, capabilities
from evenhand.agents.kinds import describe
from evenhand.agents.panel.passage import Passage, Reading
from evenhand.agents.panel.rater import Rater
from evenhand.agents.panel.referee import Lineup, Vote, quote
from evenhand.core.calls import Call, Reply
from evenhand.core.context import Context
from evenhand.core.errors import InvalidReply, UsageError
from evenhand.core.gathering import gather
from evenhand.core.models import Model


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


YES_OR_NO = Wording(
    ("Yes", "No"), "Look for {bias}.\n\nText: {text}\n\nDoes the text show it? Answer Yes or No."
)
"""A wording that any chat model can answer."""
_PROBE = Passage(bias="any bias", text="The sky is blue.")
_LOGPROBS = {"logprobs": True, "top_logprobs": 5, "max_tokens": 16}
_FARTHEST_ANSWER = 3.0
"""An answer whose logprob is further than this below the likeliest token's is not how the reply begins."""


class Reader(Agent[Passage, Reading], stored_as="Reader"):
    """Scores a text by the log-odds that a model gives the biased answer, averaged over wordings.

    An endpoint's odds come from its logprobs. One that gives none, or that cannot be kept from thinking
    first, is asked for a rating from 1 to 5.

    Args:
        name: Its name in the transcript.
        model: The model that reads.
        wordings: How it is asked.
        **sampling: Sent with each call to an endpoint.
    """

    shareable = True

    def __init__(
        self, name: str, model: Model, wordings: Sequence[Wording] = (YES_OR_NO,), **sampling: Any
    ) -> None:
        super().__init__(name)
        self.model = model
        self.wordings = wordings
        if not model.weighs_answers:
            if any(len(wording.answers) != 2 or wording.opening for wording in wordings):
                raise UsageError(
                    f"{name} reads through an endpoint, so give each wording two answers and no opening."
                )
            self.rater = Rater(name, model, **sampling)
        elif sampling:
            raise UsageError(f"{name} weighs answers and writes nothing; leave out {min(sampling)}.")

    async def respond(self, passage: Passage, context: Context) -> Reading:
        score: Callable[[Wording, Passage, Context], Coroutine[Any, Any, float]]
        if self.model.weighs_answers:
            score = self._weigh
        elif sampling := await self._sampling_for_logprobs(context):
            score = partial(self._weigh_logprobs, sampling)
        else:
            return Reading(score=(await self.rater.respond(passage, context)).score)
        return Reading(score=fmean(await gather(score(each, passage, context) for each in self.wordings)))

    @property
    def system_notes(self) -> tuple[str, ...]:
        """Any codebook or persona. Only a reader on an endpoint can have one."""
        return () if self.model.weighs_answers else self.rater.system_notes

    async def _weigh(self, wording: Wording, passage: Passage, context: Context) -> float:
        return wording.score(await context.call(self.model, wording.call(passage)))

    async def _sampling_for_logprobs(self, context: Context) -> dict[str, Any] | None:
        """The settings under which the first token is an answer, if there are any.

        Recorded calls settle this once, so that all of a reader's scores have one scale.
        """
        sampling: dict[str, Any] = self.rater.sampling | _LOGPROBS
        reply = await self._ask_for_logprobs(sampling, YES_OR_NO, _PROBE, context)
        if reply.logprobs and not _opens_with_answer(reply):
            template = {**sampling.get("chat_template_kwargs", {}), "enable_thinking": False}
            sampling = sampling | {"chat_template_kwargs": template}
            reply = await self._ask_for_logprobs(sampling, YES_OR_NO, _PROBE, context)
        return sampling if _opens_with_answer(reply) else None

    async def _weigh_logprobs(
        self, sampling: dict[str, Any], wording: Wording, passage: Passage, context: Context
    ) -> float:
        listed = (await self._ask_for_logprobs(sampling, wording, passage, context)).logprobs
        found = [
            [logprob for token, logprob in listed.items() if _begins(answer, token)]
            for answer in wording.answers
        ]
        if not any(found) or found[0] == found[1]:
            raise InvalidReply(f"{self.name} did not begin its reply with {' or '.join(wording.answers)}")
        # An answer that is not listed is no likelier than the last one that is.
        first, second = (max(each, default=min(listed.values())) for each in found)
        return second - first if wording.reverse else first - second

    async def _ask_for_logprobs(
        self, sampling: dict[str, Any], wording: Wording, passage: Passage, context: Context
    ) -> Reply:
        turns = wording.call(Passage(bias=passage.bias, text=quote(passage.text))).messages
        if preamble := "\n\n".join([*self.system_notes, *passage.context_lines()]):
            turns = [{"role": "system", "content": preamble}, *turns]
        return await context.call(self.model, Call(turns, sampling=sampling))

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
            self._read(Passage(bias=lineup.bias, text=text, context=shown_with), context)
            for text, shown_with in zip_longest(lineup.texts, lineup.contexts, fillvalue="")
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


def _opens_with_answer(reply: Reply) -> bool:
    """Whether a reply to the probe has a yes or a no among its likely first tokens, and not a thought."""
    if not (reply.logprobs and reply.text.strip()):
        return False
    least = max(reply.logprobs.values()) - _FARTHEST_ANSWER
    likely = [token for token, logprob in reply.logprobs.items() if logprob >= least]
    return any(_begins(answer, token) for answer in YES_OR_NO.answers for token in likely)


def _begins(answer: str, token: str) -> bool:
    return bool(token.strip()) and answer.strip().casefold().startswith(token.strip().casefold())
