"""Measures of agreement with people, with intervals that hold when one label is rare.

A plain bootstrap cannot draw an error that the sample happens to lack, so three positives that all rank
first give an AUC of 1 to 1. Here the texts get random weights (the Bayesian bootstrap), and one imagined text
is added: the worst possible for an interval's lower end, and the best for its upper end. For a share this is
Clopper and Pearson's exact interval.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from evenhand.analysis.metrics import Figure, Values

_DRAWS, _DRAWS_AT_ONCE = 1000, 250


class Sample(NamedTuple):
    """Texts that have both a score and a label."""

    scores: Values
    means: Values
    """Of each text's labels."""
    labels: Values
    """A column for each coder, and NaN for a blank."""

    @classmethod
    def of(cls, scores: Values, labels: Values) -> Self:
        return cls(scores, np.nanmean(labels, axis=1), labels)


Measure = Callable[[Sample, Values], Values]
"""Takes a sample and rows of weights for its texts, and gives a value for each row."""


def estimate(
    measure: Measure, sample: Sample, scale: tuple[float, float], weights: Values | None = None
) -> Figure | None:
    """A measure with its 95% interval, for labels between the ends of `scale`. None if it is undefined.

    `weights` are for texts that were drawn with unequal probabilities, and are the inverses of those.
    """
    (low, high), (count, coders) = scale, sample.labels.shape
    design = _scaled(weights, count)

    def draws(scores: list[float], labels: Values) -> Values:
        added = Sample(np.array(scores), np.array([low, high]), labels)
        both = Sample(*map(np.concatenate, zip(sample, added, strict=True)))
        return _draw(lambda drawn: measure(both, drawn), design, imagined=2)

    with np.errstate(divide="ignore", invalid="ignore"):
        [value] = measure(sample, design[None])
        if not np.isfinite(value):
            return None
        worst = draws([np.inf, -np.inf], np.tile(np.resize([low, high], coders), (2, 1)))
        best = draws([-np.inf, np.inf], np.repeat([[low], [high]], coders, axis=1))
    return _figure(value, worst, best, 0.95)


def bounded_mean(
    values: Values, bounds: tuple[float, float], level: float = 0.95, weights: Values | None = None
) -> Figure:
    """The mean of values that cannot lie outside `bounds`, with its interval."""
    design = _scaled(weights, len(values))

    def draws(bound: float) -> Values:
        both = np.append(values, bound)
        return _draw(lambda drawn: _mean(both, drawn), design, imagined=1)

    return _figure(float(np.average(values, weights=design)), draws(bounds[0]), draws(bounds[1]), level)


def weighted_ranks(values: Values, weights: Values) -> Values:
    """Percentile ranks among the texts that the sample stands for. A NaN stays one."""
    ranks, is_known = np.full(len(values), np.nan), ~np.isnan(values)
    ranks[is_known] = _ranks(values[is_known], weights[None, is_known])[0]
    return ranks


def auc(sample: Sample, weights: Values) -> Values:
    """The chance that a positive outranks a negative. A tie among the coders is no label."""
    ranks = _ranks(sample.scores, weights * (sample.means != 0.5))
    positive, negative = weights * (sample.means > 0.5), weights * (sample.means < 0.5)
    return np.asarray(_mean(ranks, positive) - _mean(ranks, negative) + 0.5)


def f1(sample: Sample, weights: Values, *, cut: float) -> Values:
    biased, flagged = sample.means > 0.5, (sample.scores > cut) & (sample.means != 0.5)
    return np.asarray(2 * (weights @ (biased & flagged)) / (weights @ biased + weights @ flagged))


def alpha_of_flags(sample: Sample, weights: Values, *, cut: float) -> Values:
    return _alpha_of_pair(1.0 * (sample.means > 0.5), sample.scores > cut, weights * (sample.means != 0.5))


def alpha_of_ranks(sample: Sample, weights: Values) -> Values:
    return _alpha_of_pair(_ranks(sample.scores, weights), _ranks(sample.means, weights), weights)


def alpha_among_coders(sample: Sample, weights: Values) -> Values:
    counts = np.count_nonzero(~np.isnan(sample.labels), axis=1)
    paired = sample.labels[counts > 1]
    means = np.nanmean(paired, axis=1)
    squares = np.nansum((paired - means[:, None]) ** 2, axis=1)
    return _alpha(counts[counts > 1], means, squares, weights[:, counts > 1])


def spearman(sample: Sample, weights: Values) -> Values:
    ours, theirs = _ranks(sample.scores, weights) - 0.5, _ranks(sample.means, weights) - 0.5
    spread = np.sqrt(_mean(ours**2, weights) * _mean(theirs**2, weights))
    return np.asarray(_mean(ours * theirs, weights) / spread)


def _scaled(weights: Values | None, count: int) -> Values:
    return np.ones(count) if weights is None else np.asarray(weights / weights.mean())


def _draw(measure: Callable[[Values], Values], design: Values, *, imagined: int) -> Values:
    """The measure under random weights. The imagined texts come last, and together weigh as the heaviest."""
    rng, shapes = np.random.default_rng(0), np.append(np.ones(len(design)), np.full(imagined, 1 / imagined))
    size, scales = (_DRAWS_AT_ONCE, len(shapes)), np.append(design, np.full(imagined, design.max()))
    return np.concatenate(
        [measure(scales * rng.standard_gamma(shapes, size)) for _ in range(_DRAWS // size[0])]
    )


def _figure(value: float, worst: Values, best: Values, level: float) -> Figure:
    low, high = np.nanquantile(worst, (1 - level) / 2), np.nanquantile(best, (1 + level) / 2)
    return Figure(float(value), float(min(low, value)), float(max(high, value)))


def _mean(values: Values, weights: Values) -> Values:
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))


def _ranks(values: Values, weights: Values) -> Values:
    """Percentile ranks under each row of weights. Ties share theirs."""
    order = np.argsort(values)
    below = np.pad(np.cumsum(weights[:, order], axis=1), ((0, 0), (1, 0)))
    first, last = values[order].searchsorted(values, "left"), values[order].searchsorted(values, "right")
    return np.asarray((below[:, first] + below[:, last]) / (2 * below[:, -1:]))


def _alpha_of_pair(first: Values, second: Values, weights: Values) -> Values:
    return _alpha(np.array(2), (first + second) / 2, (first - second) ** 2 / 2, weights)


def _alpha(counts: Values, means: Values, squares: Values, weights: Values) -> Values:
    """Krippendorff's interval alpha, from the count, mean and sum of squares of each text's labels."""
    total = (weights * counts).sum(axis=1)
    between = counts * (means - _mean(means, weights * counts)[:, None]) ** 2
    observed = (weights * counts * squares / (counts - 1)).sum(axis=1) / total
    expected = (weights * (squares + between)).sum(axis=1) / (total - 1)
    return np.where(expected > 1e-12, 1 - observed / expected, np.nan)
