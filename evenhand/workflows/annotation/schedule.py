"""Which tuples go out, in what rounds, and when there have been enough."""

import asyncio
import math
from functools import partial

import numpy as np

from evenhand.protocols.panel import Panel
from evenhand.protocols.quorum import quorum
from evenhand.scaling import Fit, adaptive_round, anchored_round, design_tuples, fit_likelihood
from evenhand.workflows.annotation.clerk import Clerk, Tuples
from evenhand.workflows.annotation.repair import repair_rounds
from evenhand.workflows.annotation.scale import Scale
from evenhand.workflows.annotation.trust import reliability

_OPENING_ROUNDS = 4
"""Random rounds before the scores are good enough to steer by."""
_SHARP = 1.3
"""The least spread, in logits, at which neighbours on the scale are told apart often enough to pay."""
GOOD_ENOUGH = 0.85
"""The reliability below which `quorum` asks for second opinions, unless the user sets a target."""
_HOPELESS = 0.3
_LEAST_GAIN = 0.002


async def collect_votes(clerk: Clerk) -> int:
    """Everything but second opinions. Returns how many tuples were dealt as planned."""
    plan, items = clerk.plan, range(len(clerk.texts))
    if plan.is_direct:
        with clerk.meter("Rating", len(items)) as bar:
            await clerk.score_alone(items, plan.panel, bar, "rate")
        return 0
    if plan.panel.readers:
        # Readers go through the texts first, in full batches. Their votes then come from the record.
        with clerk.meter("Reading", len(items)) as bar:
            await clerk.score_alone(items, Panel(plan.panel.readers), bar, "read", tally=False)
    await (_deal_among_anchors(clerk, plan.scorer.scale) if plan.scorer.scale else _deal(clerk))
    planned = clerk.count
    for tuples in repair_rounds(clerk.ledger, plan.seed):
        with clerk.meter("Making up", len(tuples)) as bar:
            await clerk.compare(tuples, bar)
    return planned


async def _deal(clerk: Clerk) -> None:
    """Random tuples, then rounds that are adaptive where that helps, until the plan or its target is met."""
    plan, ledger = clerk.plan, clerk.ledger
    design = plan.design
    if design is None:
        design = design_tuples(ledger.n_items, plan.tuple_count, size=plan.tuple_size, seed=plan.seed)
    step, in_rounds = _round_size(clerk), plan.adaptive or plan.target_reliability is not None
    with clerk.meter("Comparing", len(design)) as bar:
        await clerk.compare(design[: _OPENING_ROUNDS * step] if in_rounds else design, bar)
        while (dealt := clerk.count) < len(design) and not ledger.endings["waiting"]:
            fit = await asyncio.to_thread(fit_likelihood, ledger.counted())
            if plan.target_reliability is not None and reliability(ledger, fit) >= plan.target_reliability:
                return
            tuples = design[dealt : dealt + step]
            if plan.adaptive and len(chosen := await _adapt(clerk, fit)):
                tuples = chosen[: len(tuples)]
                ledger.adaptive.append(range(dealt, dealt + len(tuples)))
            await clerk.compare(tuples, bar)


async def _deal_among_anchors(clerk: Clerk, scale: Scale) -> None:
    plan, ledger, rounds = clerk.plan, clerk.ledger, 0
    with clerk.meter("Comparing", plan.tuple_count) as bar:
        while (dealt := clerk.count) < plan.tuple_count and not ledger.endings["waiting"]:
            adapt = plan.adaptive and rounds >= _OPENING_ROUNDS and scale.known.spread >= _SHARP
            fit = await asyncio.to_thread(plan.scorer.fit, ledger.counted()) if adapt else scale.known
            tuples = anchored_round(fit, scale.is_new, np.random.default_rng([plan.seed, dealt]), adapt=adapt)
            if adapt:
                tuples = await _settle(clerk, tuples)
                ledger.adaptive.append(range(dealt, dealt + len(tuples)))
            await clerk.compare(tuples[: plan.tuple_count - dealt], bar)
            rounds += 1


async def _adapt(clerk: Clerk, fit: Fit) -> Tuples:
    """The next round's adaptive tuples, or none where random ones would do as well."""
    helps = fit.spread >= _SHARP and np.count_nonzero(~np.isnan(fit.strengths)) >= 5 * fit.tuple_size
    rng = np.random.default_rng([clerk.plan.seed, clerk.count])
    return await _settle(clerk, adaptive_round(fit, rng) if helps else np.empty(0, np.int64))


async def _settle(clerk: Clerk, tuples: Tuples) -> Tuples:
    """Recorded, because a retried tuple changes the fit, and other tuples would be paid for afresh."""
    name = f"round at {clerk.count} of {await clerk.plan.lineage()}"
    return np.array(await clerk.engine.decide(name, tuples), np.int64)


async def take_second_opinions(clerk: Clerk, planned: int) -> None:
    """Go back over the tuples a round at a time, for as long as it is needed and it helps."""
    target, step, before = clerk.plan.target_reliability or GOOD_ENOUGH, _round_size(clerk), 0.0
    for start in range(0, planned, step):
        fit = await asyncio.to_thread(clerk.plan.scorer.fit, clerk.ledger.counted())
        if not max(_HOPELESS, before + _LEAST_GAIN) <= fit.reliability < target:
            return
        before, numbers = fit.reliability, range(start, min(start + step, planned))
        with clerk.meter("Second votes", len(numbers)) as bar:
            await clerk.review(numbers, partial(quorum, needed=2), bar)


def _round_size(clerk: Clerk) -> int:
    return math.ceil(len(clerk.texts) / clerk.plan.tuple_size)
