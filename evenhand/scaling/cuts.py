"""Choosing the cut: the score above which a text counts as biased."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from evenhand.scaling.judgements import Floats
from evenhand.scaling.verdicts import Threshold

_SEPARATED = 0.7
"""The least share of pairs of a biased and a neutral example that must be in the right order."""


class ErrorRates(NamedTuple):
    """How a cut did on a corpus that people labelled, of which about half was biased."""

    true_positive: float
    false_positive: float
    texts: int
    corpus: str


class Boundary(NamedTuple):
    """A cut on some scale that rises with bias, and each text's value and error on that scale."""

    values: Floats
    errors: Floats | None
    """None if the values are log-odds."""
    cut: Threshold

    def chances(self, moved: float = 0.0) -> Floats:
        """Each text's chance of being above the cut, once that is moved by so many standard errors."""
        distances = self.values - self.cut.value - moved * self.cut.error
        if self.errors is None:
            return np.asarray(expit(distances))
        return np.asarray(ndtr(distances / np.maximum(np.hypot(self.errors, self.cut.error), 1e-9)))

    def on_scale(self, values: Floats, errors: Floats) -> "Boundary":
        """The same cut among other values of the same items, by matching their means and spreads."""
        is_known = ~np.isnan(self.values + values)
        ours, theirs = self.values[is_known], values[is_known]
        unit = theirs.std() / ours.std() if ours.std() else 1.0
        cut = Threshold(unit * (self.cut.value - ours.mean()) + theirs.mean(), unit * self.cut.error)
        return Boundary(values, errors, cut)

    def keep_sides(self, scores: Floats, cut: float) -> Floats:
        """Scores of four decimals, moved back where rounding took one to the other side of their cut."""
        below = np.floor(round(cut * 1e4, 6)) / 1e4
        sides = np.maximum(scores, below + 1e-4), np.minimum(scores, below)
        return np.asarray(np.where(self.values > self.cut.value, *sides)).round(4)

    def chances_beside(self, scores: Floats, cut: float) -> Floats:
        """The chances to four decimals. They are over a half just where these scores are over their cut."""
        chances = np.where(np.isnan(scores), np.nan, self.chances().round(4))
        return np.where(scores > cut, np.maximum(chances, 0.5001), np.minimum(chances, 0.5))

    def points(self) -> Floats:
        """The cut, and the ends of its 95% interval."""
        return np.asarray(self.cut.value + 1.96 * self.cut.error * np.array([0, -1, 1]))

    def share(self) -> tuple[float, float, float]:
        """The expected share of the items that are above the cut, and the ends of its 95% interval."""
        share, low, high = (float(np.nanmean(self.chances(moved))) for moved in (0, 1.96, -1.96))
        return share, low, high


def cut_at_share(scores: Floats, share: float) -> float:
    """The score that this share of the items lies above."""
    ranked = np.sort(scores[~np.isnan(scores)])
    below = round(len(ranked) * (1 - share))
    if below in (0, len(ranked)):
        return float(ranked[-1] if below else ranked[0] - 1e-3)
    return float(ranked[below - 1 : below + 1].mean())


def midpoint(examples: Floats, is_biased: NDArray[np.bool_]) -> Threshold | None:
    """The point midway between biased and neutral examples, or None if the two kinds overlap much."""
    biased, neutral = (examples[side & ~np.isnan(examples)] for side in (is_biased, ~is_biased))
    if not (len(biased) and len(neutral)) or biased.mean() <= neutral.mean():
        return None
    if np.mean(biased[:, None] > neutral) < _SEPARATED:
        return None
    error = np.sqrt(biased.var() / len(biased) + neutral.var() / len(neutral)) / 2
    return Threshold(float(biased.mean() + neutral.mean()) / 2, float(error))


def log_odds(values: Floats, examples: Floats, is_biased: NDArray[np.bool_]) -> Boundary | None:
    """Values as log-odds of bias, if each kind of example is normal and the two vary alike."""
    cut = midpoint(examples, is_biased)
    if cut is None:
        return None
    biased, neutral = examples[is_biased], examples[~is_biased]
    gap = np.nanmean(biased) - np.nanmean(neutral)
    unit = gap / max((np.nanvar(biased) + np.nanvar(neutral)) / 2, gap**2 / 100)
    return Boundary(unit * values, None, Threshold(unit * cut.value, unit * cut.error))


def weighted_mean(
    table: Floats, labelled: tuple[NDArray[np.int64], NDArray[np.bool_]] | None
) -> tuple[Floats, Floats]:
    """A weight for each source, which has a row of the table, and each item's weighted mean.

    Without labelled items it is the plain mean. With their places and labels, each source is put in the
    standard units of those items, and counts by the share of the labels' variance that it explains.
    """
    known, weights = np.ma.masked_invalid(table), np.ones(len(table))
    if labelled:
        places, is_biased = labelled
        known -= known[:, places].mean(axis=1, keepdims=True)
        spreads = known[:, places].std(axis=1).filled(0)
        spreads[spreads == 0] = np.inf
        covariances = known[:, places].filled(0) @ (is_biased - is_biased.mean()) / len(places)
        weights = np.maximum(covariances / spreads / is_biased.std(), 0) ** 2 / spreads
    return weights, (known * weights[:, None]).mean(axis=0).filled(np.nan)


def corrected_share(flagged: float, count: int, measured: Sequence[ErrorRates]) -> tuple[float, float, float]:
    """The share that is truly biased (Rogan and Gladen, 1978), and the ends of its 95% interval.

    The estimate is by the first error rates. The interval holds that of each, since they differ by corpus.
    """
    hits, alarms, sizes = np.transpose([each[:3] for each in measured])
    shares = (flagged - alarms) / (hits - alarms)
    share, smoothed = shares.clip(0, 1), (flagged * count + 2) / (count + 4)
    of_rates = share**2 * hits * (1 - hits) + (1 - share) ** 2 * alarms * (1 - alarms)
    reach = 1.96 * np.sqrt(smoothed * (1 - smoothed) / count + 2 * of_rates / sizes) / (hits - alarms)
    low, high = np.clip([(share - reach).min(), (share + reach).max()], 0, 1)
    return float(share[0]), float(low), float(high)
