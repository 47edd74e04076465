"""Tuples of items that are still hard to tell apart."""

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.likelihood import Fit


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
