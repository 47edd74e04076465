"""Which tuples go out, in what rounds, and when there have been enough."""

import asyncio
import math

import numpy as np

from evenhand.protocols.annotation.panel import Panel
from evenhand.scaling import Fit, adaptive_round, anchored_round, design_tuples, fit_likelihood
from evenhand.workflows.annotation.collector import Tuples, VoteCollector
from evenhand.workflows.annotation.repair import repair_rounds
from evenhand.workflows.annotation.scorer import Scale
from evenhand.workflows.annotation.trust import reliability

_OPENING_ROUNDS = 4
"""Random rounds before the scores are good enough to steer by."""
_SHARP = 1.3
"""The least spread, in logits, at which neighbours on the scale are told apart often enough to pay."""
GOOD_ENOUGH = 0.85
"""The reliability below which a protocol asks for second opinions, unless the user sets a target."""
_HOPELESS = 0.3
_LEAST_GAIN = 0.002


async def collect_votes(collector: VoteCollector) -> int:
    """Collect every vote but the second opinions. Returns how many tuples were sent as planned."""
    plan, items = collector.plan, range(len(collector.texts))
    if plan.is_direct:
        with collector.progress_bar("Rating", len(items)) as bar:
            await collector.score_alone(items, plan.panel, bar, "rate")
        return 0
    if plan.panel.readers:
        # Readers go through the texts first, in full batches. Their votes then come from the record.
        with collector.progress_bar("Reading", len(items)) as bar:
            await collector.score_alone(items, Panel(plan.panel.readers), bar, "read", tally=False)
    await (_compare_with_anchors(collector, plan.scorer.scale) if plan.scorer.scale else _compare(collector))
    planned = collector.count
    for tuples in repair_rounds(collector.store, plan.seed):
        with collector.progress_bar("Making up", len(tuples)) as bar:
            await collector.compare(tuples, bar)
    return planned


async def _compare(collector: VoteCollector) -> None:
    """Random tuples, then rounds that are adaptive where that helps, until the plan or its target is met."""
    plan, store = collector.plan, collector.store
    design = plan.design
    if design is None:
        design = design_tuples(store.n_items, plan.tuple_count, size=plan.tuple_size, seed=plan.seed)
    step, in_rounds = _round_size(collector), plan.adaptive or plan.target_reliability is not None
    with collector.progress_bar("Comparing", len(design)) as bar:
        await collector.compare(design[: _OPENING_ROUNDS * step] if in_rounds else design, bar)
        while (sent := collector.count) < len(design) and not store.endings["waiting"]:
            fit = await asyncio.to_thread(fit_likelihood, store.counted())
            if plan.target_reliability is not None and reliability(store, fit) >= plan.target_reliability:
                return
            tuples = design[sent : sent + step]
            if plan.adaptive and len(chosen := await _adapt(collector, fit)):
                tuples = chosen[: len(tuples)]
                store.adaptive.append(range(sent, sent + len(tuples)))
            await collector.compare(tuples, bar)


async def _compare_with_anchors(collector: VoteCollector, scale: Scale) -> None:
    plan, store, rounds = collector.plan, collector.store, 0
    with collector.progress_bar("Comparing", plan.tuple_count) as bar:
        while (sent := collector.count) < plan.tuple_count and not store.endings["waiting"]:
            adapt = plan.adaptive and rounds >= _OPENING_ROUNDS and scale.known.spread >= _SHARP
            fit = await asyncio.to_thread(plan.scorer.fit, store.counted()) if adapt else scale.known
            tuples = anchored_round(fit, scale.is_new, np.random.default_rng([plan.seed, sent]), adapt=adapt)
            if adapt:
                tuples = await _record_round(collector, tuples)
                store.adaptive.append(range(sent, sent + len(tuples)))
            await collector.compare(tuples[: plan.tuple_count - sent], bar)
            rounds += 1


async def _adapt(collector: VoteCollector, fit: Fit) -> Tuples:
    """The next round's adaptive tuples, or none where random ones would do as well."""
    helps = fit.spread >= _SHARP and np.count_nonzero(~np.isnan(fit.strengths)) >= 5 * fit.tuple_size
    rng = np.random.default_rng([collector.plan.seed, collector.count])
    return await _record_round(collector, adaptive_round(fit, rng) if helps else np.empty(0, np.int64))


async def _record_round(collector: VoteCollector, tuples: Tuples) -> Tuples:
    """Record a round, since a retried tuple changes the fit, and a new draw would be paid for again."""
    name = f"round at {collector.count} of {await collector.plan.lineage()}"
    return np.array(await collector.run.engine.decide(name, tuples), np.int64)


async def take_second_opinions(collector: VoteCollector, planned: int) -> None:
    """Go back over the tuples a round at a time, for as long as it is needed and it helps."""
    if (protocol := collector.plan.second_opinion) is None:
        return
    target, step, before = collector.plan.target_reliability or GOOD_ENOUGH, _round_size(collector), 0.0
    for start in range(0, planned, step):
        fit = await asyncio.to_thread(collector.plan.scorer.fit, collector.store.counted())
        if not max(_HOPELESS, before + _LEAST_GAIN) <= fit.reliability < target:
            return
        before, numbers = fit.reliability, range(start, min(start + step, planned))
        with collector.progress_bar("Second votes", len(numbers)) as bar:
            await collector.review(numbers, protocol, bar)


def _round_size(collector: VoteCollector) -> int:
    return math.ceil(len(collector.texts) / collector.plan.tuple_size)
