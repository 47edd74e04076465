"""Means and their differences, with intervals: plain, or by prediction-powered inference (PPI++).

Errors come from a jackknife that leaves out one cluster at a time, so they allow for texts that go together,
for clusters that reach across groups, and for the weight of the predictions being estimated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from evenhand.analysis.metrics import Figure
from evenhand.scaling import Floats

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Mean:
    """An estimate of one group's mean."""

    value: float
    clusters: Ints
    shifts: Floats
    """The jackknife's scaled change when each of `clusters` is left out. The squares sum to the variance."""
    freedom: float
    is_share: bool

    @property
    def variance(self) -> float:
        return float(self.shifts @ self.shifts)

    def interval(self, level: float = 0.95) -> Figure:
        """A t interval or, for a share, Wilson's on the effective number of texts."""
        t, value = float(stdtrit(self.freedom, (1 + level) / 2)), self.value
        if not self.is_share:
            return Figure(value, value - t * self.variance**0.5, value + t * self.variance**0.5)
        spread = value * (1 - value)
        size = spread / self.variance if min(spread, self.variance) > 1e-12 else self.freedom + 1
        centre, reach = value + t * t / (2 * size), t * (spread / size + (t / (2 * size)) ** 2) ** 0.5
        low, high = np.clip((centre + np.array([-reach, reach])) / (1 + t * t / size), 0, 1).tolist()
        return Figure(value, low, high)


def estimate_mean(
    values: Floats,
    clusters: Ints,
    predictions: Floats | None = None,
    *,
    is_share: bool,
    weights: Floats | None = None,
) -> Mean:
    """The mean of `values`, of which a random sample is known and the rest are NaN.

    With `predictions` for every row, the sample's mean is moved by how far its predictions stray from
    those of all rows, times the slope of values on predictions. A slope of 0 leaves it as it is.
    `weights` are 1 over each row's chance of being in the sample, if those differ.
    """
    known = ~np.isnan(values)
    y, f = np.nan_to_num(values), np.zeros(len(values)) if predictions is None else predictions
    ids, places = np.unique(clusters, return_inverse=True)
    w = np.where(known, 1.0 if weights is None else weights, 0)
    columns = (np.ones(len(y)), f, w, w * y, w * f, w * f * f, w * f * y)
    sums = np.array([np.bincount(places, column) for column in columns])
    total, sampled = sums.sum(axis=1, keepdims=True), np.count_nonzero(sums[2])
    value = float(_tuned_mean(total)[0])
    counts = np.where(sums[2] > 0, sampled, len(ids))
    shifts = (_tuned_mean(total - sums) - value) * np.sqrt((counts - 1) / counts)
    freedom = sampled - 1 - (predictions is not None)
    return Mean(float(np.clip(value, 0, 1)) if is_share else value, ids, shifts, float(freedom), is_share)


def _tuned_mean(sums: Floats) -> Floats:
    rows, f_all, known, y, f, ff, fy = sums
    spread = ff - f * f / known
    slope = np.divide(fy - f * y / known, spread, out=np.zeros(len(spread)), where=spread > 1e-9)
    # Predictions that go against the labels are taken for noise.
    return np.asarray(y / known + np.maximum(slope, 0) * (f_all / rows - f / known))


def difference(first: Mean, second: Mean, level: float = 0.95) -> Figure:
    """`first` less `second`, with an interval recovered from their own (Zou and Donner's MOVER)."""
    _, ours, theirs = np.intersect1d(first.clusters, second.clusters, assume_unique=True, return_indices=True)
    scale = (first.variance * second.variance) ** 0.5
    correlation = float(first.shifts[ours] @ second.shifts[theirs]) / scale if scale else 0.0
    a, b = first.interval(level), second.interval(level)

    def reach(one: float, other: float) -> float:
        return float(max(one * one + other * other - 2 * correlation * one * other, 0) ** 0.5)

    gap = a.value - b.value
    return Figure(
        gap, gap - reach(a.value - a.low, b.high - b.value), gap + reach(a.high - a.value, b.value - b.low)
    )
