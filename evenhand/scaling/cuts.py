"""Choosing the cut: the score above which a text counts as biased."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def cut_at_share(scores: Floats, share: float) -> float:
    """The score that this share of the items lies above."""
    ranked = np.sort(scores[~np.isnan(scores)])
    below = round(len(ranked) * (1 - share))
    if below in (0, len(ranked)):
        return float(ranked[-1] if below else ranked[0] - 1e-3)
    return float(ranked[below - 1 : below + 1].mean())


def midpoint(biased: Floats, neutral: Floats) -> Threshold | None:
    """The point midway between biased and neutral examples, or None if the two kinds overlap much."""
    biased, neutral = biased[~np.isnan(biased)], neutral[~np.isnan(neutral)]
    if not (len(biased) and len(neutral)) or biased.mean() <= neutral.mean():
        return None
    if np.mean(biased[:, None] > neutral) < _SEPARATED:
        return None
    error = np.sqrt(biased.var() / len(biased) + neutral.var() / len(neutral)) / 2
    return Threshold(float(biased.mean() + neutral.mean()) / 2, float(error))


def calibrate(examples: Floats, is_biased: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """A weight and a centre for each row of scores that sources gave to labelled examples.

    Each source is put in standard units, and counts by the share of the labels' variance that it explains.
    """
    known = np.ma.masked_invalid(examples)
    centres, spreads = known.mean(axis=1).filled(0), known.std(axis=1).filled(0)
    spreads = np.where(spreads, spreads, np.inf)
    standard = (known - centres[:, None]).filled(0) / spreads[:, None]
    correlations = standard @ (is_biased - is_biased.mean()) / len(is_biased) / is_biased.std()
    return np.maximum(correlations, 0) ** 2 / spreads, centres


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
