"""Running a plan's real protocol and prompts with made-up replies, to see which calls it would make."""

from collections import defaultdict
from contextlib import suppress
from random import Random
from typing import NamedTuple, cast

from evenhand.agents.explainer import Explainer, Text
from evenhand.agents.panel.judge import Hearing, Ruling, majorities
from evenhand.agents.panel.rater import Rating
from evenhand.agents.panel.reader import Passage, ReadingReferee
from evenhand.agents.panel.referee import Lineup
from evenhand.core.calls import Call, Reply
from evenhand.core.context import ReplyT, RequestT, Responder
from evenhand.core.errors import UsageError, Waiting
from evenhand.core.messages import Message
from evenhand.core.models import Model
from evenhand.explainers.words import Explanation
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.engine import Conversation
from evenhand.workflows.annotation.plan import Plan

REPLY_TOKENS = 60
_REHEARSALS = 400
_NOISE = 0.5
"""How far the stand-in referees stray from each other, which sets how often a protocol asks again."""
_INSTEAD = "try a small real run with --max-calls"


class Expected(NamedTuple):
    call: Call
    times: float
    """How many calls of the whole run this one stands for."""


async def rehearse(plan: Plan) -> dict[Model, list[Expected]]:
    heard: dict[Model, list[Expected]] = defaultdict(list)
    random, texts = Random(plan.seed), plan.corpus.texts
    for _ in range(_REHEARSALS):
        if alone := plan.panel.referees if plan.is_direct else plan.panel.readers:
            talk = _Rehearsal(random, heard, len(texts) / _REHEARSALS)
            await direct(talk, Passage(bias=plan.bias, text=random.choice(texts)), Panel(alone))
        if not plan.is_direct:
            lineup = Lineup(bias=plan.bias, texts=tuple(random.sample(texts, plan.tuple_size)))
            try:
                await plan.tuple_protocol(
                    _Rehearsal(random, heard, plan.tuple_count / _REHEARSALS), lineup, plan.panel
                )
            except _Overheard:
                raise UsageError(
                    f"A dry run cannot follow a protocol that calls a model itself; {_INSTEAD}."
                ) from None
    return heard


class _Overheard(Exception):
    """Unwinds an agent at its first call."""


class _Rehearsal(Conversation):
    def __init__(self, random: Random, heard: dict[Model, list[Expected]], times: float) -> None:
        self.id, self.attempt, self.exchanges, self.random = "rehearsal", 1, [], random
        self._heard = heard
        self._times = times
        self._truth: dict[str, float] = defaultdict(random.gauss)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        if not isinstance(agent, ReadingReferee | Explainer):  # Read already, or local and free.
            with suppress(_Overheard, Waiting):
                await agent.respond(request, self)
        return cast(ReplyT, self._make_up(agent.name, request))

    async def call(self, model: Model, call: Call) -> Reply:
        if model.metered:
            self._heard[model].append(Expected(call, self._times))
        raise _Overheard

    def _make_up(self, agent: str, request: Message) -> Message:
        reason = "word " * (REPLY_TOKENS // 2)
        match request:
            case Lineup(texts=texts):
                return request.vote_by(
                    [self.random.gauss(self._truth[text], _NOISE) for text in texts], reason
                )
            case Text():
                return Explanation(probability=0.5, words=())
            case Passage():
                return Rating(reason=reason, level=3)
            case Hearing(votes=votes):
                most, least = majorities(votes)
                return Ruling(reason=reason, most=most, least=least)
        raise UsageError(f"A dry run cannot stand in for {agent}; {_INSTEAD}.")
