"""How far votes agree: with themselves, with each other, and with the order on the page."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from evenhand.scaling.counts import outcomes, tally
from evenhand.scaling.estimators import Method, score_items
from evenhand.scaling.judgements import Floats, Judgements
from evenhand.scaling.ranks import spearman


def split_half(judgements: Judgements, method: Method, *, splits: int, seed: int = 0) -> float:
    """Mean Spearman correlation between the scores from two random halves of the tuples."""
    groups, rng = judgements.tuple_numbers(), np.random.default_rng(seed)
    correlations = []
    for _ in range(splits):
        half = (rng.permutation(groups.max(initial=0) + 1) % 2 == 0)[groups]
        correlations.append(
            spearman(*(score_items(judgements.select(side), method)[0] for side in (half, ~half)))
        )
    return float(np.mean(correlations))


def same_picks(judgements: Judgements) -> float:
    """How often two votes on one tuple agree on both picks. NaN if no tuple has two."""
    groups, n_items = judgements.tuple_numbers(), judgements.n_items

    def pairs(labels: NDArray[np.int64]) -> int:
        counts = np.unique(labels, return_counts=True)[1]
        return int(counts @ (counts - 1))

    picks = np.unique(judgements.best * n_items + judgements.worst, return_inverse=True)[1]
    return pairs(groups * len(groups) + picks) / pairs(groups) if pairs(groups) else np.nan


class Concordance(NamedTuple):
    share: float
    """Of a referee's votes, those whose best outranks their worst in the other evidence. Chance is 0.5."""
    votes: int


def concordance(judgements: Judgements, referee: int, *, trust_own: bool) -> Concordance:
    """Check a referee's votes against the other referees', and with `trust_own` its own other votes too."""
    own = judgements.select(judgements.referees == referee)
    counts = tally(judgements if trust_own else judgements.select(judgements.referees != referee))
    net, shown, itself = counts.best - counts.worst, counts.appearances, int(trust_own)
    with np.errstate(invalid="ignore", divide="ignore"):
        best = (net[own.best] - itself) / (shown[own.best] - itself)
        worst = (net[own.worst] + itself) / (shown[own.worst] - itself)
    signs = np.sign(best - worst)[~np.isnan(best - worst)]
    return Concordance((signs.mean() + 1) / 2 if len(signs) else np.nan, len(signs))


class PositionBias(NamedTuple):
    best: Floats
    """The share of picks that went to each place in the tuple, as it was shown."""
    worst: Floats
    p_value: float
    """The chance of places so uneven, from a referee with no position bias."""


def position_lean(judgements: Judgements) -> PositionBias:
    picks, size = outcomes(judgements), judgements.tuples.shape[1]
    best, worst = (picks == 1).mean(axis=0), (picks == -1).mean(axis=0)
    unevenness = max(np.sum((shares - 1 / size) ** 2) for shares in (best, worst))
    return PositionBias(best, worst, float(chdtrc(size - 1, len(picks) * size * unevenness)))


def changed_votes(before: Judgements, after: Judgements, strengths: Floats) -> tuple[float, bool]:
    """The p-value for two sets of votes following a scale equally well, and whether the later do worse."""
    from scipy.stats import permutation_test

    def regrets(votes: Judgements) -> Floats:
        """How far each vote's picks fall short of the two ends of its tuple."""
        widest = np.ptp(strengths[votes.tuples], axis=1)
        return np.asarray(widest - (strengths[votes.best] - strengths[votes.worst]))

    def difference(new: Floats, old: Floats, axis: int) -> Floats:
        return np.asarray(new.mean(axis=axis) - old.mean(axis=axis))

    if len(after) < 2:
        return 1.0, False
    samples, rng = (regrets(after), regrets(before)), np.random.default_rng(0)
    test = permutation_test(samples, difference, vectorized=True, batch=500, rng=rng)
    return float(test.pvalue), bool(test.statistic > 0)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share of `count` observations."""
    middle = (share * count + 1.92) / (count + 3.84)
    reach = 1.96 * np.sqrt(share * (1 - share) * count + 0.96) / (count + 3.84)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)
