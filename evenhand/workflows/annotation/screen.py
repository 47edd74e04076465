"""`--screen`: how far cheap readers agree with the panel, on what the panel was asked at random."""

import numpy as np

from evenhand.core.encoding import digest
from evenhand.protocols.annotation.tuples import Draw
from evenhand.scaling import Floats, Ints
from evenhand.scaling.agreement import wilson_interval
from evenhand.scaling.ranks import percentiles, pooled
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.summary import Interval, Screening

MOST_ASKED = 0.5
"""The largest share of the texts that the panel is asked about under `direct`, while the screen is good."""
_GOOD = 0.72
"""How often a screen must put the panel's more biased text above its less biased one. Chance is 0.5."""
_FEWEST = 10
"""It takes this many verdicts of each kind, or twice as many votes, to tell a good screen from chance."""


def random_sample(plan: Plan, pool: Pool) -> Ints:
    """The texts on which a screen is checked. It doubles until both kinds of verdict are in it.

    Each text has its own place in the draw, so an edit to the file changes the sample little.
    """
    order = np.argsort([digest("screen", plan.seed, text) for text in plan.corpus.texts], kind="stable")
    ratings, size = _ratings(plan, pool)[order], plan.amounts.checks
    while size < len(order) and pool.is_asked[order[:size]].all():
        if min(np.sum(ratings[:size] > 0), np.sum(ratings[:size] < 0)) >= _FEWEST:
            break
        size *= 2
    return order[:size]


def check_screen(plan: Plan, pool: Pool) -> Screening | None:
    """None if there is no screen, or nothing yet to check it by."""
    if not plan.screen:
        return None
    values = np.nan_to_num(plan.scorer.readings(pool).consensus)
    if plan.is_direct:
        sample = random_sample(plan, pool)
        sample = sample[np.nan_to_num(_ratings(plan, pool))[sample] != 0]
        is_biased, ranks = _ratings(plan, pool)[sample] > 0, percentiles(values[sample])
        agrees = (ranks > 1 - is_biased.sum() / max(len(sample), 1)) == is_biased
        fewest = min(is_biased.sum(), (~is_biased).sum())
        ordered = 0.5 + ranks[is_biased].mean() - ranks[~is_biased].mean() if fewest else 0.5
        is_poor = ordered < _GOOD if fewest >= _FEWEST else pool.is_asked.all()  # Until then, it may pass.
    else:
        votes = plan.scorer.votes(pool, Draw.CHECK)
        # The votes on one tuple make one observation.
        numbers = votes.tuple_numbers()
        agrees = np.bincount(numbers, values[votes.best] > values[votes.worst]) / np.bincount(numbers)
        is_poor = len(agrees) >= 2 * _FEWEST and agrees.mean() < _GOOD
    if not len(agrees):
        return None
    return Screening(
        readers=plan.scorer.screen,
        checked=len(agrees),
        unit="texts" if plan.is_direct else "tuples",
        agreement=Interval.of(agrees.mean(), *wilson_interval(agrees.mean(), len(agrees))),
        is_poor=bool(is_poor),
        texts_asked=int(np.count_nonzero(pool.answered + pool.asked_for_verdict)),
    )


def _ratings(plan: Plan, pool: Pool) -> Floats:
    return pooled(plan.scorer.levels(pool))[0] - 3
