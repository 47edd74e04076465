"""Whether people's labels look like a random sample, and how many more a narrower interval needs."""

import math
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from evenhand.analysis.comparison.groups import Groups, Scores
from evenhand.analysis.metrics import level_for
from evenhand.audit.reviews import read_reviews
from evenhand.core.errors import UsageError
from evenhand.scaling import Floats
from evenhand.workflows.annotation.outputs import REVIEWED_SCORES

_SIGNIFICANCE = 0.001
_FIX = "Nothing is estimated from them: that needs a random sample, such as the command validate draws."


def why_not_random(study: Scores, groups: Groups, folder: Path, gold: Path, labels: Floats) -> str | None:
    """The evidence, if any, that the labelled texts are not a random sample of each group."""
    from scipy.stats import hypergeom, ks_2samp

    scores = study.values
    scored = ~np.isnan(scores)
    chosen, others = scored & ~np.isnan(labels), scored & np.isnan(labels)
    texts = {text for review in read_reviews(folder, study.run) for text in review.texts}
    reviewed = scored & np.array([text in texts for text in study.corpus.texts])
    overlap = hypergeom.sf((chosen & reviewed).sum() - 1, scored.sum(), reviewed.sum(), chosen.sum())
    if gold.name == REVIEWED_SCORES or overlap < _SIGNIFICANCE:
        return f"The labels seem to come from the review queue, which puts hard cases first. {_FIX}"
    for items in groups.items.values():
        ours, rest = scores[items[chosen[items]]], scores[items[others[items]]]
        if min(len(ours), len(rest)) < 2:
            continue
        if ks_2samp(ours, rest, method="asymp").pvalue < _SIGNIFICANCE / len(groups.items):
            return f"The labelled texts' scores are unlike the rest's, so they seem hand-picked. {_FIX}"
    return None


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
