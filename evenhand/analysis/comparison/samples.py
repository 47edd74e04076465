"""Judging a sample of people's labels: whether it is random, what it is worth, and how large to make it."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from evenhand.analysis.comparison.estimates import Means
from evenhand.analysis.comparison.groups import MIN_LABELS, Groups
from evenhand.analysis.comparison.inference import Ints, Mean
from evenhand.analysis.metrics import level_for
from evenhand.analysis.scores import Scores
from evenhand.core.errors import UsageError
from evenhand.corpus.table import listed
from evenhand.scaling import Floats
from evenhand.workflows.annotation.outputs import REVIEWED_SCORES
from evenhand.workflows.annotation.reviews import read_reviews

_SIGNIFICANCE = 0.001
_FIX = "Nothing is estimated from them: that needs a random sample, such as the command validate draws."


def label_notes(
    means: Means, groups: Groups, labels: Floats | None, width: float | None, is_weighted: bool
) -> Iterator[str]:
    texts = len(np.unique(np.concatenate(list(groups.items.values()))))
    pairs: dict[str, tuple[Mean, Mean]] = {}
    for name, own in means.items():
        of_labels, of_both = own.get("labels"), own.get("corrected")
        if of_labels and of_both:
            pairs[name] = of_labels, of_both
    count = 0 if labels is None else int((~np.isnan(labels)).sum())
    few = [name for name in means if name not in pairs]
    if labels is not None and few:
        yield f"Groups with fewer than {MIN_LABELS} independent labels are not corrected: {listed(few)}."
    alone, corrected = (sum(pair[side].variance for pair in pairs.values()) for side in (0, 1))
    if is_weighted:
        yield "The labels are weighted by their chances of having been drawn."
    elif corrected:
        worth = round(count * alone / corrected)
        yield f"With the panel's help, these {count:,} labels are worth about {worth:,}."
    if width is None:
        return
    if labels is None or len(pairs) < 2:
        needed, about = max_labels_needed(groups, width, texts), "at most"
    else:
        parts = {
            name: _split_variance(*pair, groups.items[name], labels, count) for name, pair in pairs.items()
        }
        needed, about = labels_for(width, parts, texts), "about"
    if needed is None:
        yield f"Labelling every text may not give intervals as narrow as {width:g}; score more texts."
    else:
        yield f"Differences with intervals {width:g} wide need {about} {needed:,} random labels in all."


def _split_variance(
    alone: Mean, corrected: Mean, items: Ints, labels: Floats, count: int
) -> tuple[float, float]:
    """A group's variance as a part that stays, and one that falls with the labels in all groups."""
    share = float(np.mean(~np.isnan(labels[items])))
    # With every row labelled the panel adds nothing, and the variance is that of the labels alone.
    falling = (
        max(corrected.variance - share * alone.variance, 0) / (1 - share) if share < 1 else corrected.variance
    )
    return max(corrected.variance - falling, 0), falling * count


def max_labels_needed(groups: Groups, width: float, texts: int) -> int | None:
    sizes = {name: len(np.unique(items)) for name, items in groups.items.items()}
    return labels_for(width, {name: (0, 0.25 * texts / size) for name, size in sizes.items()}, texts)


def why_not_random(
    study: Scores, groups: Groups, folder: Path, gold: Path, labels: Floats, weights: Floats | None = None
) -> str | None:
    """The evidence, if any, that the labelled texts are not a random sample of each group.

    A sample that was drawn with unequal probabilities is judged with its `weights`.
    """
    from scipy.stats import binom, hypergeom, ks_2samp

    scores = study.values
    scored = ~np.isnan(scores)
    chosen, others = scored & ~np.isnan(labels), scored & np.isnan(labels)
    texts = {text for review in read_reviews(folder, study.run) for text in review.texts}
    reviewed = scored & np.array([text in texts for text in study.corpus.texts])
    overlap = hypergeom.sf((chosen & reviewed).sum() - 1, scored.sum(), reviewed.sum(), chosen.sum())
    if weights is not None:  # It may favour the hard cases too, but by no more than its highest chance.
        overlap = binom.sf((chosen & reviewed).sum() - 1, reviewed.sum(), 1 / np.nanmin(weights))
    if gold.name == REVIEWED_SCORES or overlap < _SIGNIFICANCE:
        return f"The labels seem to come from the review queue, which puts hard cases first. {_FIX}"
    for items in groups.items.values():
        ours, rest = scores[items[chosen[items]]], scores[items[others[items]]]
        if min(len(ours), len(rest)) < 2:
            continue
        if weights is None:
            chance = ks_2samp(ours, rest, method="asymp").pvalue
        else:
            chance = _chance_if_random(ours, weights[items[chosen[items]]], scores[items])
        if chance < _SIGNIFICANCE / len(groups.items):
            return f"The labelled texts' scores are unlike the rest's, so they seem hand-picked. {_FIX}"
    return None


def _chance_if_random(sample: Floats, weights: Floats, everything: Floats) -> float:
    """Kolmogorov and Smirnov's test of a weighted sample, on a size that allows for its heaviest weight."""
    from scipy.stats import kstwo

    steps, counts = np.unique(everything, return_counts=True)
    weighted = np.bincount(steps.searchsorted(sample), weights, len(steps))
    distance = np.abs(np.cumsum(weighted / weights.sum() - counts / len(everything))).max()
    return float(kstwo.sf(distance, int(weights.sum() / weights.max())))


def labels_for(width: float, variances: Mapping[str, tuple[float, float]], texts: int) -> int | None:
    """The random labels with which every difference has an interval this wide. None if `texts` are too few.

    Each group's variance is its first figure, plus its second divided by the labels in all groups.
    """
    if not width > 0:
        raise UsageError("Use a --width above 0, such as 0.2 for 10 points either way.")
    pairs = [np.add(*pair) for pair in combinations(variances.values(), 2)]
    allowed = (width / 2 / float(ndtri((1 + level_for(len(pairs))) / 2))) ** 2
    needed = max(shrinking / (allowed - fixed) if allowed > fixed else math.inf for fixed, shrinking in pairs)
    return math.ceil(needed) if needed <= texts else None
