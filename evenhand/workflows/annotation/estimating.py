"""`annotate --dry-run`: the plan's protocol on random tuples, with referees whose votes are made up."""

import math
from collections import defaultdict
from functools import partial
from itertools import product
from typing import Any

from evenhand.agents.explainer import Text
from evenhand.agents.panel.judge import Hearing, Ruling, majorities
from evenhand.agents.panel.referee import Lineup
from evenhand.core.context import Responder
from evenhand.core.logs import get_logger
from evenhand.core.messages import Message
from evenhand.explainers.words import Explanation
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import Panel
from evenhand.runs.dry_run import REASON, Simulation
from evenhand.runs.estimate import Estimate
from evenhand.workflows.annotation.plan import TUPLES_AN_EXAMPLE, Plan
from evenhand.workflows.annotation.screen import MOST_ASKED

_SAMPLE = 400
_NOISE = 0.5
"""How far the made-up votes stray from each other, which sets how often a protocol asks again."""


class _Votes(Simulation):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.seed)
        self.skipped = [*plan.readers, plan.panel.explainer]
        self._advisers = plan.panel.advisers
        self._truth: dict[str, float] = defaultdict(self.random.gauss)

    def reply(self, agent: Responder[Any, Any], request: Message) -> Any:
        match request:
            case Lineup(texts=texts) if agent not in self._advisers:
                return request.vote_by(
                    [self.random.gauss(self._truth[text], _NOISE) for text in texts], REASON
                )
            case Text():
                return Explanation(probability=0.5, words=())
            case Hearing(votes=votes):
                most, least = majorities(votes)
                return Ruling(reason=REASON, most=most, least=least)
        return super().reply(agent, request)


async def estimate_plan(plan: Plan, max_calls: int | None, max_cost: float | None) -> Estimate:
    simulation, texts, panel = _Votes(plan), plan.corpus.texts, plan.panel
    readers = plan.readers if plan.screen or not plan.is_direct else []
    asked = min(max(MOST_ASKED, plan.amounts.checks / len(texts)), 1) if plan.screen else 1
    alone = [(partial(direct, panel=Panel(readers)), 1.0)] if readers else []
    alone += [(partial(plan.protocol, panel=panel), asked)] if plan.is_direct else []
    sample = simulation.random.sample(texts, min(len(texts), _SAMPLE)) if alone else []
    for (protocol, share), text in product(alone, sample):
        await simulation.converse(protocol, plan.subject.passage(text), share * len(texts) / len(sample))
    for _ in range(0 if plan.is_direct else _SAMPLE):
        lineup = plan.subject.lineup(simulation.random.sample(texts, plan.tuple_size))
        await simulation.converse(
            lambda talk, it: plan.protocol(talk, it, panel), lineup, plan.amounts.tuples / _SAMPLE
        )
    votes = simulation.load(max_cost)
    declared = plan.defaults.calls_per_tuple
    if votes.calls and declared:
        votes = votes.times(declared * plan.amounts.tuples / votes.calls)

    # Setting the cut takes the same calls however many tuples there are. They are priced like the rest.
    fixed = _calls_for_the_cut(plan, votes.calls) / votes.calls if votes.calls else 0.0
    caps = () if plan.is_direct else ((max_calls, votes.calls), (max_cost, votes.cost))
    bought = [
        plan.amounts.tuples_per_item * max(cap / need - fixed, 0)
        for cap, need in caps
        if cap is not None and need
    ]
    affordable = math.floor(round(100 * min(bought), 6)) / 100 if bought else None
    growth = 1 / asked if plan.is_direct else plan.amounts.unscreened / max(plan.amounts.tuples, 1)
    if growth > 1:
        calls = round(votes.calls * (growth + fixed))
        get_logger().warning(f"If the screen proves poor, the run takes about {calls:,} calls instead.")
    return Estimate.of(votes.times(1 + fixed), plan.amounts.tuples, affordable, bool(plan.second_opinion))


def _calls_for_the_cut(plan: Plan, calls: float) -> float:
    if plan.extension:
        return plan.rechecks
    if plan.cut_method == "verdicts":
        return 0 if plan.is_direct else plan.amounts.verdicts
    if plan.is_direct:
        return len(plan.examples) * calls / len(plan.corpus.texts)
    return len(plan.examples) * TUPLES_AN_EXAMPLE * calls / plan.amounts.tuples
