"""Whether people's labels look like a random sample, and how many more a narrower interval needs."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from evenhand.analysis.comparison.inference import level_for
from evenhand.analysis.comparison.scores import Scores
from evenhand.audit.reviews import read_reviews
from evenhand.core.errors import UsageError
from evenhand.scaling import Floats
from evenhand.workflows.annotation.outputs import REVIEWED_SCORES

_UNLIKELY = 0.001
_FIX = "The correction needs a random sample, such as the one that the command validate draws."


def sample_warnings(study: Scores, folder: Path, gold: Path, labels: Floats) -> Iterator[str]:
    from scipy.stats import hypergeom, ks_2samp

    scores = study.values
    scored = ~np.isnan(scores)
    chosen, others = scored & ~np.isnan(labels), scored & np.isnan(labels)
    texts = {text for review in read_reviews(folder, study.run) for text in review.texts}
    reviewed = scored & np.array([text in texts for text in study.corpus.texts])
    overlap = hypergeom.sf((chosen & reviewed).sum() - 1, scored.sum(), reviewed.sum(), chosen.sum())
    if gold.name == REVIEWED_SCORES or overlap < _UNLIKELY:
        yield f"Warning: the labels seem to come from the review queue, which puts hard cases first. {_FIX}"
    elif others.any() and ks_2samp(scores[chosen], scores[others], method="asymp").pvalue < _UNLIKELY:
        yield f"Warning: the labelled texts' scores are unlike the rest's, so they seem hand-picked. {_FIX}"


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
