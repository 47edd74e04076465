"""Which tuples go out, in what rounds, and when there have been enough."""

import asyncio
import math

import numpy as np
from numpy.typing import NDArray

from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.scaling import Fit, adaptive_round, anchored_round, design_tuples, fit_likelihood
from evenhand.scaling.adaptive import OPENING_ROUNDS, SHARP, can_adapt
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.earlier import lineage, round_name
from evenhand.workflows.annotation.kept import Draw, Tuples
from evenhand.workflows.annotation.repair import repair_rounds
from evenhand.workflows.annotation.scorer import Scale
from evenhand.workflows.annotation.top_up import top_up
from evenhand.workflows.annotation.trust import reliability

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
    if collector.kept and plan.design is None:
        await top_up(collector, collector.kept)
    elif plan.scorer.scale:
        await _compare_with_anchors(collector, plan.scorer.scale)
    else:
        await _compare(collector)
    planned = collector.count
    # A fixed design gets no further tuples, even to make up for those that were refused.
    for tuples in repair_rounds(collector.store, plan.seed, collector.spares) if plan.design is None else ():
        with collector.progress_bar("Making up", len(tuples)) as bar:
            await collector.compare(tuples, bar, draws=Draw.REPAIR)
    return planned


async def _compare(collector: VoteCollector) -> None:
    """Random tuples, then rounds that are adaptive where that helps, until the plan or its target is met."""
    plan, store = collector.plan, collector.store
    design = plan.design
    if design is None:
        design = design_tuples(store.n_items, plan.tuple_count, size=plan.tuple_size, seed=plan.seed)
    step, in_rounds = _round_size(collector), plan.adaptive or plan.target_reliability is not None
    with collector.progress_bar("Comparing", len(design)) as bar:
        await collector.compare(design[: OPENING_ROUNDS * step] if in_rounds else design, bar)
        while (sent := collector.count) < len(design) and not store.endings["waiting"]:
            fit = await asyncio.to_thread(fit_likelihood, store.counted())
            if plan.target_reliability is not None and reliability(store, fit) >= plan.target_reliability:
                return
            tuples, draw = design[sent : sent + step], Draw.RANDOM
            if plan.adaptive and len(chosen := await _adapt(collector, fit)):
                tuples, draw = chosen[: len(tuples)], Draw.ADAPTIVE
            await collector.compare(tuples, bar, draws=draw)


async def _compare_with_anchors(collector: VoteCollector, scale: Scale) -> None:
    plan, store, rounds = collector.plan, collector.store, 0
    with collector.progress_bar("Comparing", plan.tuple_count) as bar:
        while (sent := collector.count) < plan.tuple_count and not store.endings["waiting"]:
            adapt = plan.adaptive and rounds >= OPENING_ROUNDS and scale.known.spread >= SHARP
            fit = await asyncio.to_thread(plan.scorer.fit, store.counted()) if adapt else scale.known
            tuples = anchored_round(fit, scale.is_new, np.random.default_rng([plan.seed, sent]), adapt=adapt)
            if adapt:
                tuples = await _record_round(collector, tuples)
            draw = Draw.ADAPTIVE if adapt else Draw.RANDOM
            await collector.compare(tuples[: plan.tuple_count - sent], bar, draws=draw)
            rounds += 1


async def _adapt(collector: VoteCollector, fit: Fit) -> Tuples:
    """The next round's adaptive tuples, or none where random ones would do as well."""
    rng = np.random.default_rng([collector.plan.seed, collector.count])
    return await _record_round(
        collector, adaptive_round(fit, rng) if can_adapt(fit) else np.empty(0, np.int64)
    )


async def _record_round(collector: VoteCollector, tuples: Tuples) -> Tuples:
    """Record a round, since a retried tuple changes the fit, and a new draw would be paid for again."""
    plan = collector.plan
    name = round_name(collector.count, lineage(collector.texts, await plan.settings(), plan.seed))
    return np.array(await collector.run.engine.decide(name, tuples), np.int64)


async def take_second_opinions(collector: VoteCollector, planned: int) -> None:
    """Go back over the tuples a round at a time, for as long as it is needed and it helps."""
    if (protocol := collector.plan.second_opinion) is None:
        return
    target, step, before = collector.plan.target_reliability or GOOD_ENOUGH, _round_size(collector), 0.0
    waiting = np.arange(planned)
    if (kept := collector.kept) and kept.rounds:
        numbers = np.array(kept.reviewed, np.int64)
        if kept.is_small_edit:  # New tuples get second opinions as often as the kept ones did.
            new = waiting[len(kept.rounds) :]
            numbers = np.append(numbers, new[: round(len(new) * len(numbers) / len(kept.rounds))])
        await _review(collector, numbers, protocol)
        waiting = np.setdiff1d(waiting, waiting if kept.is_small_edit else numbers)
    for start in range(0, len(waiting), step):
        fit = await asyncio.to_thread(collector.plan.scorer.fit, collector.store.counted())
        if not max(_HOPELESS, before + _LEAST_GAIN) <= fit.reliability < target:
            return
        before = fit.reliability
        await _review(collector, waiting[start : start + step], protocol)


async def _review(collector: VoteCollector, numbers: NDArray[np.int64], protocol: AnnotationProtocol) -> None:
    if len(numbers):
        with collector.progress_bar("Second votes", len(numbers)) as bar:
            await collector.review(numbers.tolist(), protocol, bar)


def _round_size(collector: VoteCollector) -> int:
    return math.ceil(len(collector.texts) / collector.plan.tuple_size)
