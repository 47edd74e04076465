"""Scores given to each item alone, by several sources, and what their agreement says.

A source that scores items alone always agrees with itself, so only other sources can vouch for it.
"""

from itertools import combinations

import numpy as np

from evenhand.scaling.counts import pooled_errors
from evenhand.scaling.judgements import Floats


def percentiles(values: Floats) -> Floats:
    """Ranks between 0 and 1. Ties share theirs, and NaN stays NaN."""
    known = np.sort(values[~np.isnan(values)])
    ranks = (known.searchsorted(values, "left") + known.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), np.nan, ranks / max(len(known), 1))


def spearman(first: Floats, second: Floats) -> float:
    """Spearman's correlation over the items with both values. NaN if too few, or one side is constant."""
    both = ~np.isnan(first + second)
    ours, theirs = percentiles(first[both]) - 0.5, percentiles(second[both]) - 0.5
    scale = np.sqrt((ours @ ours) * (theirs @ theirs))
    return float(ours @ theirs / scale) if both.sum() >= 3 and scale > 0 else np.nan


def step_up(correlation: float, factor: float) -> float:
    """Spearman-Brown: the reliability of `factor` times as much evidence."""
    return 0.0 if correlation <= 0 else factor * correlation / (1 + (factor - 1) * correlation)


def on_count_scale(values: Floats, tuple_size: int) -> Floats:
    """The count scores that a source would reach by voting from these values in endless tuples."""
    below = percentiles(values)
    return np.subtract(below ** (tuple_size - 1), (1 - below) ** (tuple_size - 1))


def pooled(sources: Floats) -> tuple[Floats, Floats]:
    """Each item's mean over the sources, one a row, and its standard error. One source gives no errors."""
    counts = (~np.isnan(sources)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        means = np.nansum(sources, axis=0) / counts
    return means, pooled_errors(np.nansum((sources - means) ** 2, axis=0), counts)


def reliability_between(sources: Floats) -> float:
    """The reliability of the sources' mean, from their correlations. NaN for a single source."""
    correlations = [np.nan_to_num(spearman(*pair)) for pair in combinations(sources, 2)]
    return step_up(float(np.mean(correlations)), len(sources)) if correlations else np.nan
