"""The groups' means and their differences, worked out without reading or writing a file."""

from itertools import combinations

import numpy as np

from evenhand.analysis.comparison.adjusted import Series, held_fixed, trend_of
from evenhand.analysis.comparison.groups import MIN_LABELS, Groups
from evenhand.analysis.comparison.inference import Mean, difference, estimate_mean
from evenhand.analysis.comparison.results import Line, Trend
from evenhand.analysis.metrics import level_for
from evenhand.analysis.scores import Scores
from evenhand.analysis.validation.gold import Gold
from evenhand.core.errors import UsageError
from evenhand.scaling import Floats

Means = dict[str, dict[str, Mean | None]]
"""By group, and then by method."""


def estimate_differences(
    study: Scores,
    groups: Groups,
    labels: Floats | None,
    is_share: bool,
    weights: Floats | None = None,
    measures: int = 1,
) -> list[Line]:
    """The gap between each pair of groups, by each method, with the groups' controls held fixed.

    `labels` and `weights` have a value for each text, or NaN if it has no label. See `weights_by_item`.
    The intervals hold together with those of as many `measures` in all, such as a category's classes.
    """
    if groups.controls:
        return held_fixed(groups, _series(study, labels, is_share), _or_even(weights, study), measures)
    return differences_of(estimate_means(study, groups, labels, is_share, weights), measures)


def estimate_trend(
    study: Scores, groups: Groups, labels: Floats | None, is_share: bool, weights: Floats | None = None
) -> Trend:
    """Each group's slope over the groups' dates, by each method."""
    series = _series(study, labels, is_share)
    return trend_of(groups, series, _or_even(weights, study), headline=list(series)[-1])


def weights_by_item(gold: Gold, count: int) -> Floats | None:
    """1 over each labelled text's chance of having been drawn, or None for a simple random sample."""
    if gold.probabilities is None:
        return None
    weights = np.full(count, np.nan)
    weights[gold.items] = 1 / gold.probabilities
    return weights


def _or_even(weights: Floats | None, study: Scores) -> Floats:
    return np.ones(len(study.values)) if weights is None else weights


def _series(study: Scores, labels: Floats | None, is_share: bool) -> Series:
    series: dict[str, tuple[Floats, Floats | None]] = {"mean_score": (study.values, None)}
    if is_share and study.cut is not None:
        series["panel"] = (study.values > study.cut).astype(float), None
    if labels is not None:
        series |= {"labels": (labels, None), "corrected": (labels, study.values)}
    return series


def estimate_means(
    study: Scores, groups: Groups, labels: Floats | None, is_share: bool, weights: Floats | None = None
) -> Means:
    means: Means = {}
    for name, items in groups.items.items():
        scores, clusters = study.values[items], groups.clusters[name]
        own = means.setdefault(name, {"mean_score": estimate_mean(scores, clusters, is_share=False)})
        if is_share and study.cut is not None:
            own["panel"] = estimate_mean((scores > study.cut).astype(float), clusters, is_share=True)
        if labels is not None:
            values, own_weights = labels[items], _or_even(weights, study)[items]
            are_enough = len(np.unique(clusters[~np.isnan(values)])) >= MIN_LABELS
            for method, predictions in (("labels", None), ("corrected", scores)):
                own[method] = (
                    estimate_mean(values, clusters, predictions, is_share=is_share, weights=own_weights)
                    if are_enough
                    else None
                )
    if labels is not None and not np.isnan(labels).all() and not any(own["labels"] for own in means.values()):
        raise UsageError(f"No group has {MIN_LABELS} independent labelled texts; label more.")
    return means


def differences_of(means: Means, measures: int = 1) -> list[Line]:
    """Each pair's difference, with intervals that all hold together 95% of the time."""
    pairs, lines = list(combinations(means, 2)), []
    level = level_for(len(pairs) * measures)
    for first, second in pairs:
        both = ((method, mean, means[second][method]) for method, mean in means[first].items())
        figures = {method: difference(a, b, level) if a and b else None for method, a, b in both}
        lines.append(Line({"first": first, "second": second}, figures))
    return lines
