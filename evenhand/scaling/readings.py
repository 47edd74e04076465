"""Readings as observations: one number for each item from each reader, on that reader's own scale.

A reader's offset and slope are its mean and its spread. Its noise shows in how far the other readers agree
with it and, where there are votes or verdicts, in how far those do.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from evenhand.scaling.evidence import Evidence
from evenhand.scaling.judgements import Floats

_LOADING_SD = 0.2
_USUAL_VALIDITY = 0.75
"""The correlation with the votes that is expected of readers. They can share errors that only votes show."""
_MOST_EXPLAINED = 0.96
_VALIDITY_SD, _WEIGHT_SD = 0.15, 0.08


class Readings(NamedTuple):
    """Readers' scores in standard units, with a row for each reader, and how to combine them."""

    values: Floats
    """Where a reader gave none, the other readers' mean stands in."""
    is_read: NDArray[np.bool_]
    weights: Floats
    """They give a consensus whose variance is 1."""
    reliability: float
    """That of the consensus, by the readers' agreement. A single reader has none."""

    @classmethod
    def of(cls, table: Floats, weights: Floats | None = None) -> Self:
        """From a table with NaN for no reading. `weights` fixes how the readers' own scales are summed."""
        is_read = np.asarray(~np.isnan(table).all(axis=0))
        if not is_read.any():
            return cls(np.zeros((0, len(is_read))), is_read, np.zeros(0), np.nan)
        known = np.ma.masked_invalid(table)
        spreads = known.std(axis=1).filled(0)
        values = (known - known.mean(axis=1, keepdims=True)) / np.where(spreads, spreads, 1)[:, None]
        values = np.where(np.isnan(table), values.mean(axis=0).filled(0), values.filled(0))
        correlations = values @ values.T / is_read.sum()
        loadings = _loadings(correlations, is_read.sum())
        weights = loadings / (1 - loadings**2) + 1e-9 if weights is None else weights * spreads
        weights = weights / (np.sqrt(weights @ correlations @ weights) or 1.0)
        reliability = min((weights @ loadings) ** 2, 1.0) if len(table) > 1 else np.nan
        return cls(values, is_read, weights, float(reliability))

    @property
    def consensus(self) -> Floats:
        return np.where(self.is_read, self.weights @ self.values, np.nan)


def _loadings(correlations: Floats, count: int) -> Floats:
    """Each reader's correlation with what all have in common, shrunk towards the typical reader's."""
    first, second = np.triu_indices(len(correlations), 1)
    if not len(first):
        return np.full(1, _USUAL_VALIDITY)
    observed = correlations[first, second]
    typical = np.sqrt(np.clip(observed.mean(), 1e-4, 0.98))

    def misfit(loadings: Floats) -> Floats:
        pairs = (loadings[first] * loadings[second] - observed) * np.sqrt(count)
        return np.concatenate([pairs, (loadings - typical) / _LOADING_SD])

    return np.asarray(least_squares(misfit, np.full(len(correlations), typical), bounds=(0, 0.995)).x)


class Prior:
    """What is expected of each item's value before its votes and verdicts: a regression on its readings.

    Values have a variance of 1. With `own_mean` they need not have a mean of 0. Readers that are
    `is_trusted` are expected to be as valid as they are reliable.
    """

    def __init__(self, readings: Readings, *, own_mean: bool, is_trusted: bool) -> None:
        weights, count = readings.weights, len(readings.is_read)
        self._is_read = readings.is_read
        self._features = np.vstack([readings.values, np.full(count, float(own_mean))])
        explained = np.fmin(readings.reliability, _MOST_EXPLAINED if is_trusted else _USUAL_VALIDITY**2)
        self._usual = np.append(np.sqrt(explained) * weights, 0.0)
        covariance = np.eye(len(weights) + 1)
        covariance[:-1, :-1] *= _WEIGHT_SD**2
        covariance[:-1, :-1] += _VALIDITY_SD**2 * np.outer(weights, weights)
        self._precision = np.linalg.inv(covariance)
        self.coefficients: Floats = self._usual.copy()

    def evidence(self) -> Evidence:
        mean = self.coefficients @ self._features
        explained = mean[self._is_read].var() if self._is_read.any() else 0.0
        precision = 1 / (1 - min(explained, _MOST_EXPLAINED) * self._is_read)
        return Evidence(precision, mean * precision)

    def update(self, observed: Evidence) -> None:
        """Fit the regression to what the votes and verdicts say."""
        share = 1 / (1 + observed.precision / self.evidence().precision)
        information = (self._features * share * observed.precision) @ self._features.T + self._precision
        pull = self._features @ (share * observed.shift) + self._precision @ self._usual
        # A full step overshoots, since it also changes how much is left unexplained.
        self.coefficients = (self.coefficients + np.linalg.solve(information, pull)) / 2
