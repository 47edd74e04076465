"""`--dry-run`: what an annotation would take, from a rehearsal in which no model is called."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from random import Random
from typing import Any, cast

from evenhand.agents.base import Agent
from evenhand.agents.judge import Hearing, Ruling, majorities
from evenhand.agents.rater import Rating
from evenhand.agents.reader import Passage
from evenhand.agents.referee import Lineup
from evenhand.core.calls import Call, Reply, Usage
from evenhand.core.context import ReplyT, RequestT, Responder
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.models import Model
from evenhand.protocols.direct import direct
from evenhand.protocols.engine import Conversation
from evenhand.protocols.engine.budget import unknown_price
from evenhand.workflows.annotation.cut import TUPLES_AN_EXAMPLE, VERDICTS_A_STEP
from evenhand.workflows.annotation.plan import Plan, model_of
from evenhand.workflows.annotation.summary import dollars

_REHEARSALS = 400
_NOISE = 0.5
"""How far the stand-in referees stray from each other, which sets how often a protocol asks again."""
_REPLY_TOKENS = 60
_SECONDS_A_CALL = 2.0


@dataclass(frozen=True)
class Estimate:
    """For a whole run from its start. Local models cost nothing and are left out."""

    tuples: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None when a price is unknown."""
    highest_cost: float | None
    """If every reply ran to `max_tokens`, as a reasoning model's can."""
    seconds: float
    affordable_tuples_per_item: float | None
    """What the given caps buy."""
    may_grow: bool
    """The protocol will ask for second opinions if the referees prove noisy."""

    def __str__(self) -> str:
        if not self.calls:
            return f"{self.tuples:,} tuples, with no call to an endpoint and no cost."
        lines = [
            f"Tuples  {self.tuples:,}",
            f"Calls   about {self.calls:,}",
            f"Tokens  about {self.input_tokens:,} in and {self.output_tokens:,} out",
            f"Cost    about {dollars(self.cost)}; {dollars(self.highest_cost)} if all ran to max_tokens"
            if self.cost is not None
            else "Cost    unknown; give each endpoint a price in the config",
            f"Time    about {timedelta(seconds=round(self.seconds))}, if a call takes {_SECONDS_A_CALL:g} s",
        ]
        if self.may_grow:
            lines.append(
                "Noisy referees are asked for second opinions, which can take up to three times this."
            )
        if self.affordable_tuples_per_item is not None:
            lines.append(f"The budget buys --tuples-per-item {self.affordable_tuples_per_item:g}")
        return "\n".join(lines)


async def estimate_plan(plan: Plan, max_calls: int | None, max_cost: float | None) -> Estimate:
    heard = await _rehearse(plan)
    scale = (plan.tuple_count or len(plan.corpus.texts)) / _REHEARSALS
    calls = sent = written = seconds = cost = highest = 0.0
    for model, made in heard.items():
        count = len(made) * scale
        prompts = sum(len(encode(call.messages)) / 4 for call in made) * scale
        replies = sum(min(call.max_tokens, _REPLY_TOKENS) for call in made) * scale
        caps = sum(call.max_tokens for call in made) * scale
        calls, sent, written = calls + count, sent + prompts, written + replies
        if model.price is None and max_cost is not None:
            raise unknown_price(model.name)
        cost += model.price.cost(Usage(round(prompts), round(replies))) if model.price else math.nan
        highest += model.price.cost(Usage(round(prompts), round(caps))) if model.price else math.nan
        rpm, tpm = (getattr(model, limit, None) or math.inf for limit in ("rpm", "tpm"))
        # Endpoints work side by side, so the slowest sets the time.
        seconds = max(
            seconds,
            count * _SECONDS_A_CALL / model.concurrency,
            60 * count / rpm,
            60 * (prompts + caps) / tpm,
        )

    # Setting the cut takes the same calls however many tuples there are. They are priced like the rest.
    fixed = _calls_for_the_cut(plan, calls) / calls if calls else 0.0
    caps_and_needs = ((max_calls, calls), (max_cost, cost)) if calls and not plan.is_direct else ()
    shares = [max(cap / need - fixed, 0) for cap, need in caps_and_needs if cap is not None and need]
    calls, sent, written, seconds, cost, highest = (
        total * (1 + fixed) for total in (calls, sent, written, seconds, cost, highest)
    )
    affordable = math.floor(round(100 * plan.tuples_per_item * min(shares), 6)) / 100 if shares else None
    likely, most = (None, None) if math.isnan(cost) else (cost, highest)
    return Estimate(
        plan.tuple_count,
        round(calls),
        round(sent),
        round(written),
        likely,
        most,
        seconds,
        affordable,
        plan.takes_second_opinions,
    )


def _calls_for_the_cut(plan: Plan, calls: float) -> float:
    if plan.cut_method == "verdicts":
        return min(2 * VERDICTS_A_STEP, len(plan.corpus.texts))
    if plan.is_direct:
        return len(plan.examples) * calls / len(plan.corpus.texts)
    return len(plan.examples) * TUPLES_AN_EXAMPLE * calls / plan.tuple_count


async def _rehearse(plan: Plan) -> dict[Model, list[Call]]:
    """Run the real protocol on a sample of tuples, with made-up replies, and collect its calls."""
    heard: dict[Model, list[Call]] = defaultdict(list)
    random = Random(plan.seed)
    for _ in range(_REHEARSALS):
        talk, texts = _Rehearsal(random, heard), plan.corpus.texts
        if plan.is_direct:
            await direct(talk, Passage(bias=plan.bias, text=random.choice(texts)), plan.panel)
        else:
            lineup = Lineup(bias=plan.bias, texts=tuple(random.sample(texts, plan.tuple_size)))
            await plan.tuple_protocol(talk, lineup, plan.panel)
    return heard


class _Overheard(Exception):
    """Unwinds an agent at its first call."""


class _Rehearsal(Conversation):
    def __init__(self, random: Random, heard: dict[Model, list[Call]]) -> None:
        self.id, self.attempt, self.exchanges, self.random = "rehearsal", 1, [], random
        self._heard = heard
        self._truth: dict[str, float] = defaultdict(random.gauss)

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        model = model_of(cast(Agent[Any, Any], agent))
        if model and model.metered:
            with suppress(_Overheard):
                await agent.respond(request, self)
        return cast(ReplyT, self._make_up(agent.name, request))

    async def call(self, model: Model, call: Call) -> Reply:
        self._heard[model].append(call)
        raise _Overheard

    def _make_up(self, agent: str, request: Message) -> Message:
        reason = "word " * (_REPLY_TOKENS // 2)
        match request:
            case Lineup(texts=texts):
                return request.vote_by(
                    [self.random.gauss(self._truth[text], _NOISE) for text in texts], reason
                )
            case Passage():
                return Rating(reason=reason, level=3)
            case Hearing(votes=votes):
                most, least = majorities(votes)
                return Ruling(reason=reason, most=most, least=least)
        raise UsageError(f"A dry run cannot stand in for {agent}; try a small real run with --max-calls.")
