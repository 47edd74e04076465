"""Measures of agreement with people, and intervals for them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenhand.scaling.ranks import percentiles

Values = NDArray[Any]


class Figure(NamedTuple):
    """A measurement, with its 95% bootstrap interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f} to {self.high:.2f})"


def auc(labels: Values, scores: Values) -> float:
    """The chance that a positive outranks a negative. Ties count half."""
    positive, ranks = labels.astype(bool), percentiles(scores.astype(float))
    if positive.all() or not positive.any():
        return np.nan
    return float(ranks[positive].mean() - ranks[~positive].mean() + 0.5)


def f1(labels: Values, flagged: Values) -> float:
    total = np.count_nonzero(labels) + np.count_nonzero(flagged)
    return 2 * int(np.count_nonzero(np.logical_and(labels, flagged))) / int(total) if total else np.nan


def bootstrap_mean(values: Sequence[float] | Values) -> Figure | None:
    """None if there are no values."""
    return bootstrap(np.mean, values) if len(values) else None


def bootstrap_by_group(values: Mapping[Any, Sequence[float]]) -> Figure:
    """The mean of all values. The interval draws whole groups, whose values go together."""
    sums, counts = zip(*((sum(each), len(each)) for each in values.values()), strict=True)
    return bootstrap(lambda total, count: total.sum() / count.sum(), sums, counts)


def bootstrap(metric: Callable[..., Any], *columns: ArrayLike, draws: int = 1000) -> Figure:
    """`metric` of the columns, and of their rows drawn again with replacement."""
    arrays, rng = [np.asarray(column) for column in columns], np.random.default_rng(0)
    samples = (rng.integers(len(arrays[0]), size=len(arrays[0])) for _ in range(draws))
    low, high = np.nanpercentile(
        [metric(*(array[rows] for array in arrays)) for rows in samples], [2.5, 97.5]
    )
    return Figure(float(metric(*arrays)), float(low), float(high))


def level_for(comparisons: int) -> float:
    """The level at which this many intervals all hold 95% of the time, by Bonferroni's rule."""
    return 1 - 0.05 / max(comparisons, 1)
