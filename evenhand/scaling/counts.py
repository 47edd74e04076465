"""Scores by counting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.judgements import Judgements


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """For each item, how often it was chosen best, chosen worst, and shown."""

    best: NDArray[np.intp]
    worst: NDArray[np.intp]
    appearances: NDArray[np.intp]


def tally(judgements: Judgements) -> Tally:
    """Count the votes. An item that fills two slots of a tuple appears twice."""

    def count(items: NDArray[np.int64]) -> NDArray[np.intp]:
        return np.bincount(items.ravel(), minlength=judgements.n_items)

    return Tally(count(judgements.best), count(judgements.worst), count(judgements.tuples))


def count_scores(judgements: Judgements) -> NDArray[np.float64]:
    """(best - worst) / appearances, from -1 to 1, and NaN for an item that was never shown."""
    counts = tally(judgements)
    scores = np.full(judgements.n_items, np.nan)
    np.divide(counts.best - counts.worst, counts.appearances, out=scores, where=counts.appearances > 0)
    return scores
