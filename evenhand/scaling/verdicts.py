"""Verdicts as observations: levels from 1 to 5, each given to one item alone.

A source sees an item's value through Gaussian noise, and gives the level between whose thresholds it
falls. Each source has a noise and a cut of its own. The cut is the middle of level 3.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from evenhand.scaling.evidence import Evidence
from evenhand.scaling.judgements import Floats

_LEVELS = 5
_LAPSES = 0.01
"""The share of verdicts that are given at random, so that one wild verdict cannot move the cut far."""
_STEP = 1e-4
_SHARED = 5
"""The parameters that sources share: the cut, and the logs of the noise and of three gaps."""


class Threshold(NamedTuple):
    """A point on a scale, and its standard error."""

    value: float
    error: float = 0.0


class Verdicts:
    """The verdicts in a table that has a row for each source, and NaN where a source gave none."""

    def __init__(self, levels: Floats) -> None:
        self._sources, self.items = np.nonzero(~np.isnan(levels))
        self._levels = levels[self._sources, self.items].round().clip(1, _LEVELS).astype(np.int64) - 1
        self._count, self._n_items = levels.shape
        # After the shared parameters come each source's departures in cut, and in the log of its noise.
        self._usual = np.concatenate([[0.0], np.log([0.5, 0.6, 0.3, 0.6]), np.zeros(2 * self._count)])
        self._prior = np.diag(np.repeat([3.0, 0.6, 1.5, 0.5, 0.3], [1, 1, 3, self._count, self._count]) ** -2)
        self.parameters: Floats = self._usual.copy()
        self._information = self._prior
        self._own = Evidence.none(len(self.items))

    @property
    def cut(self) -> Threshold | None:
        """The mean of the sources' cuts."""
        if not len(self.items):
            return None
        mean = np.zeros(len(self.parameters))
        mean[0], mean[_SHARED : _SHARED + self._count] = 1, 1 / self._count
        error = np.sqrt(mean @ np.linalg.solve(self._information, mean))
        return Threshold(float(mean @ self.parameters), float(error))

    @property
    def noise(self) -> Floats:
        return np.asarray(np.exp(self.parameters[1] + self.parameters[_SHARED + self._count :]))

    def evidence(self) -> Evidence:
        return self._own.by_item(self.items, self._n_items)

    def update(self, belief: Evidence) -> None:
        """Weigh each verdict, and the thresholds, against all that is known without that verdict."""
        mean, variance = belief.without(self._own, self.items)
        given = np.arange(len(mean)), self._levels
        below, here, above = (
            np.log(self._chances(self.parameters, mean + step, variance)[given]) for step in (-0.01, 0, 0.01)
        )
        curvature = np.maximum(2 * here - above - below, 0) / 0.01**2
        self._own = self._own.updated(mean, variance, (above - below) / 0.02, curvature)

        # One step of Fisher scoring.
        chances = self._chances(self.parameters, mean, variance)
        nudged = self.parameters + _STEP * np.eye(len(self.parameters))
        slopes = np.array([self._chances(each, mean, variance) - chances for each in nudged]) / _STEP
        self._information = self._prior + np.einsum("pnl,qnl->pq", slopes / chances, slopes)
        gradient = (slopes / chances)[:, *given].sum(axis=1) - self._prior @ (self.parameters - self._usual)
        step = np.linalg.solve(self._information, gradient)
        self.parameters += step / max(1.25, 2 * abs(step).max())

    def _chances(self, parameters: Floats, mean: Floats, variance: Floats) -> Floats:
        """For each verdict, the chance of each level."""
        cuts, noises = parameters[_SHARED:].reshape(2, -1) + parameters[:2, None]
        low, half, high = np.exp(parameters[2:_SHARED])
        distances = cuts[self._sources, None] + [-half - low, -half, half, half + high] - mean[:, None]
        at_most = ndtr(distances / np.sqrt(np.exp(2 * noises[self._sources]) + variance)[:, None])
        return np.asarray((1 - _LAPSES) * np.diff(at_most, prepend=0, append=1) + _LAPSES / _LEVELS)
