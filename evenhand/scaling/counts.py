"""Scores by counting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.judgements import Judgements

_BORROWED = 6
"""How many observations the typical variance counts for."""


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


def outcomes(judgements: Judgements) -> NDArray[np.int64]:
    """For each slot of each vote: 1 if its item was chosen best, -1 if worst, and else 0."""
    tuples = judgements.tuples
    return np.asarray(tuples == judgements.best[:, None], np.int64) - np.asarray(
        tuples == judgements.worst[:, None], np.int64
    )


def count_errors(judgements: Judgements) -> NDArray[np.float64]:
    """Standard errors of count scores. All the votes on one tuple make one observation."""
    groups, order = judgements.tuple_numbers(), judgements.tuples.argsort(axis=1)
    votes = np.bincount(groups)
    items = np.take_along_axis(judgements.tuples, order, axis=1)[np.unique(groups, return_index=True)[1]].T
    means = [
        np.bincount(groups, slot) / votes
        for slot in np.take_along_axis(outcomes(judgements), order, axis=1).T
    ]
    shown, total, squares = (
        np.bincount(items.ravel(), np.ravel(means) ** power, judgements.n_items) for power in range(3)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        return pooled_errors(squares - total**2 / shown, shown)


def pooled_errors(squares: NDArray[Any], observations: NDArray[Any]) -> NDArray[np.float64]:
    """Standard errors of means, from each item's sum of squared deviations.

    A few observations can agree by luck, so each item's variance is drawn towards that of all items.
    """
    freedom = np.maximum(observations - 1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        typical = np.nansum(squares) / freedom.sum()
        variances = (squares + _BORROWED * typical) / (freedom + _BORROWED)
        return np.where(observations > 0, np.sqrt(variances / observations), np.nan)
