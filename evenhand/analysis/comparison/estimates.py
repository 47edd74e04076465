"""The groups' means and their differences, worked out without reading or writing a file."""

from itertools import combinations

import numpy as np

from evenhand.analysis.comparison.groups import Groups, Scores
from evenhand.analysis.comparison.inference import Mean, difference, estimate_mean
from evenhand.analysis.comparison.results import Line
from evenhand.analysis.metrics import level_for
from evenhand.core.errors import UsageError
from evenhand.scaling import Floats

MIN_LABELS = 10
Means = dict[str, dict[str, Mean | None]]
"""By group, and then by method."""


def estimate_differences(study: Scores, groups: Groups, labels: Floats | None, is_share: bool) -> list[Line]:
    """The gap between each pair of groups, by each method. `labels` has NaN for a text that has none."""
    return differences_of(estimate_means(study, groups, labels, is_share))


def estimate_means(study: Scores, groups: Groups, labels: Floats | None, is_share: bool) -> Means:
    means: Means = {}
    for name, items in groups.items.items():
        scores, clusters = study.values[items], groups.clusters[name]
        own = means.setdefault(name, {"mean_score": estimate_mean(scores, clusters, is_share=False)})
        if is_share and study.cut is not None:
            own["panel"] = estimate_mean((scores > study.cut).astype(float), clusters, is_share=True)
        if labels is not None:
            values = labels[items]
            are_enough = len(np.unique(clusters[~np.isnan(values)])) >= MIN_LABELS
            for method, predictions in (("labels", None), ("corrected", scores)):
                own[method] = (
                    estimate_mean(values, clusters, predictions, is_share=is_share) if are_enough else None
                )
    if labels is not None and not any(own["labels"] for own in means.values()):
        raise UsageError(f"No group has {MIN_LABELS} independent labelled texts; label more.")
    return means


def differences_of(means: Means) -> list[Line]:
    """Each pair's difference, with intervals that all hold together 95% of the time."""
    pairs, lines = list(combinations(means, 2)), []
    level = level_for(len(pairs))
    for first, second in pairs:
        both = ((method, mean, means[second][method]) for method, mean in means[first].items())
        figures = {method: difference(a, b, level) if a and b else None for method, a, b in both}
        lines.append(Line({"first": first, "second": second}, figures))
    return lines
