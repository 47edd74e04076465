"""What the parts of the measurement model have in common: Gaussian evidence, and shrinkage."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.judgements import Floats

_DAMPING = 0.8
"""All observations are updated at once, which overshoots unless each goes only part of the way."""


class Evidence(NamedTuple):
    """What is known of some values, as Gaussians in the form in which independent evidence adds up."""

    precision: Floats
    shift: Floats
    """The mean times the precision."""

    @classmethod
    def none(cls, shape: int | tuple[int, ...]) -> Self:
        return cls(np.zeros(shape), np.zeros(shape))

    @property
    def mean(self) -> Floats:
        return self.shift / self.precision

    def plus(self, other: "Evidence") -> "Evidence":
        return Evidence(self.precision + other.precision, self.shift + other.shift)

    def by_item(self, items: NDArray[np.int64], n_items: int, weights: Floats | float = 1.0) -> "Evidence":
        """The sum of these observations' evidence for each item."""
        sums = (np.bincount(items.ravel(), (each * weights).ravel(), n_items) for each in self)
        return Evidence(*(each.astype(float) for each in sums))

    def without(self, own: "Evidence", items: NDArray[np.int64], least: float = 0.1) -> tuple[Floats, Floats]:
        """For each observation, its item's mean and variance as they would be without it."""
        precision, mean = self.precision[items], self.mean[items]
        variance = 1 / np.maximum(precision - own.precision, least * precision)
        return mean + variance * (own.precision * mean - own.shift), variance

    def updated(self, mean: Floats, variance: Floats, slope: Floats, curvature: Floats) -> "Evidence":
        """A step of expectation propagation, from the derivatives of each observation's log probability."""
        scale = _DAMPING / np.maximum(1 - curvature * variance, 0.25)
        return Evidence(
            (1 - _DAMPING) * self.precision + scale * curvature,
            (1 - _DAMPING) * self.shift + scale * (slope + curvature * mean),
        )


class Shrinkage(NamedTuple):
    """The prior of a parameter that each referee has: it is near the panel's, which is near `usual`."""

    usual: float
    panel_sd: float
    referee_sd: float

    def step(self, values: Floats, slope: Floats, information: Floats) -> Floats:
        """One Newton step for an array with a row for each referee."""
        pull, variance = information * values + slope, self.referee_sd**2
        trust = 1 / (1 + variance * information)
        panel = ((trust * pull).sum(axis=0) + self.usual / self.panel_sd**2) / (
            (trust * information).sum(axis=0) + self.panel_sd**-2
        )
        return np.asarray(values + np.clip(trust * (variance * pull + panel) - values, -0.5, 0.5))
