"""Choosing the cut: the score above which a text counts as biased."""

import numpy as np

from evenhand.scaling.likelihood import Floats


def cut_at_share(scores: Floats, share: float) -> float:
    """The score that this share of the items lies above."""
    ranked = np.sort(scores[~np.isnan(scores)])
    below = round(len(ranked) * (1 - share))
    if below in (0, len(ranked)):
        return float(ranked[-1] if below else ranked[0] - 1e-3)
    return float(ranked[below - 1 : below + 1].mean())


def share_by_verdicts(places: Floats, verdicts: Floats) -> float:
    """The share above the split that best fits verdicts (positive for biased) at places from 0 to 1."""
    order = np.argsort(places, kind="stable")
    splits = np.concatenate([[0], (places[order][:-1] + places[order][1:]) / 2, [1]])
    # A split is wrong about the biased verdicts below it, and right about the neutral ones.
    wrong = np.concatenate([[0], np.cumsum(np.sign(verdicts[order]))])
    return float(1 - splits[wrong == wrong.min()].mean())


def share_by_examples(values: Floats, biased: Floats, neutral: Floats) -> float | None:
    """The share of `values` that belongs with the biased examples, or None if the two kinds overlap much."""
    biased, neutral = biased[~np.isnan(biased)], neutral[~np.isnan(neutral)]
    if (
        not (len(biased) and len(neutral))
        or np.mean(biased[:, None] > neutral) < 0.7
        or biased.mean() <= neutral.mean()
    ):
        return None
    values, midpoint = values[~np.isnan(values)], (biased.mean() + neutral.mean()) / 2
    # The midpoint suits a corpus that is half biased. In a cleaner one a borderline text is more likely
    # neutral, so Bayes' rule moves the cut by the odds that the midpoint finds. Once: more can drift.
    odds = (np.sum(values <= midpoint) + 1) / (np.sum(values > midpoint) + 1)
    variance = (biased.var() + neutral.var()) / 2
    return float(np.mean(values > midpoint + np.log(odds) * variance / (biased.mean() - neutral.mean())))
