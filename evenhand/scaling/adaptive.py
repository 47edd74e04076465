"""Tuples of items that are still hard to tell apart."""

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.likelihood import Fit

OPENING_ROUNDS = 4
"""Random rounds before the scores are good enough to choose tuples by."""
SHARP = 1.3
"""The least spread, in logits, at which neighbours on the scale are told apart often enough to pay."""


def can_adapt(fit: Fit) -> bool:
    """Whether adaptive tuples would do better than random ones."""
    return bool(fit.spread >= SHARP and np.count_nonzero(~np.isnan(fit.strengths)) >= 5 * fit.tuple_size)


def adaptive_round(fit: Fit, rng: np.random.Generator) -> NDArray[np.int64]:
    """Show each item that has a score once more, among its neighbours on the scale.

    Items are ranked by a draw from what is known of them, so the noisier the votes, the wider the company.
    """
    size = fit.tuple_size
    items = np.flatnonzero(~np.isnan(fit.strengths))
    ranked = items[np.argsort(rng.normal(fit.strengths[items], fit.errors[items]))]
    # The last tuple overlaps the one before when the items do not divide evenly.
    starts = np.minimum(np.arange(0, len(ranked), size), len(ranked) - size)
    return rng.permutation(ranked[starts[:, None] + np.arange(size)])


def anchored_round(
    fit: Fit, is_new: NDArray[np.bool_], rng: np.random.Generator, *, adapt: bool
) -> NDArray[np.int64]:
    """Show each new item once, with an old one in every tuple. To adapt is to group neighbours."""
    new, old, seats = np.flatnonzero(is_new), np.flatnonzero(~is_new), min(fit.tuple_size - 1, is_new.sum())
    strengths, errors = np.nan_to_num(fit.strengths), np.nan_to_num(fit.errors, nan=fit.spread)
    draws = rng.normal(strengths, errors) if adapt else rng.random(len(is_new))
    ranked, anchors = new[np.argsort(draws[new])], old[np.argsort(draws[old])]
    groups = ranked[np.minimum(np.arange(0, len(new), seats), len(new) - seats)[:, None] + np.arange(seats)]
    wanted = fit.tuple_size - seats
    nearest = np.minimum(np.searchsorted(draws[anchors], draws[groups].mean(axis=1)), len(old) - wanted)
    return rng.permutation(np.hstack([groups, anchors[nearest[:, None] + np.arange(wanted)]]))
