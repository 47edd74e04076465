"""Votes from simulated referees, as arrays, for checking estimators against a known truth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from evenhand.scaling import Floats, Judgements


def simulate_votes(
    tuples: NDArray[np.int64],
    truth: Floats,
    noise: float,
    rng: np.random.Generator,
    *,
    votes: int = 1,
    shared: float = 0.0,
) -> Judgements:
    """`votes` referees see the truth through Gaussian noise, of which they have `shared` in common."""
    common = np.repeat(rng.normal(size=tuples.shape), votes, axis=0)
    shown = np.repeat(tuples, votes, axis=0)
    seen = truth[shown] + noise * (shared**0.5 * common + (1 - shared) ** 0.5 * rng.normal(size=shown.shape))
    rows = np.arange(len(shown))
    return Judgements(
        len(truth), shown, shown[rows, seen.argmax(axis=1)], shown[rows, seen.argmin(axis=1)], rows % votes
    )


def true_scores(truth: Floats, noise: float, tuple_size: int = 4) -> Floats:
    """The count scores that endless such votes would give, among items drawn from N(0, 1)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    beats_one = ndtr((truth[:, None] + noise * nodes) / np.hypot(1, noise))
    net = beats_one ** (tuple_size - 1) - (1 - beats_one) ** (tuple_size - 1)
    return np.asarray(np.average(net, axis=1, weights=weights))


class Outlets(NamedTuple):
    """Simulated texts, with a value for each in every field."""

    labels: Floats
    """NaN outside the sample."""
    weights: Floats
    scores: Floats
    clusters: NDArray[np.int64]
    outlets: Floats
    topics: NDArray[np.int64]
    years: Floats


def confounded_outlets(rng: np.random.Generator, cluster_size: int = 1, *, weighted: bool = False) -> Outlets:
    """1,000 texts whose bias depends only on their topic, of which about 200 have labels.

    The second outlet, and the later years, have more of the heated topics, and the panel scores both too
    high. A weighted sample is up to four times as likely to hold a text that the panel is unsure of.
    """
    clusters = np.arange(1000) // cluster_size
    outlets, years = (clusters % 2).astype(float), rng.uniform(0, 4, 1000)[clusters]
    topics = rng.binomial(3, 0.15 + 0.3 * outlets + 0.1 * years)
    bias, error = ((rng.normal(size=1000)[clusters] + rng.normal(size=1000)) / 2**0.5 for _ in range(2))
    bias += 0.5 * topics - 1
    scores = np.tanh(bias + 0.5 * error + 0.45 * outlets + 0.15 * years - 0.5)
    chances = 4 - 3 * np.abs(scores) if weighted else np.ones(1000)
    chances *= 0.2 / chances.mean()
    labels = np.where(rng.random(1000) < chances, bias > 0, np.nan)
    return Outlets(labels, 1 / chances, scores, clusters, outlets, topics, years)


def leaning_panel(
    rng: np.random.Generator, cluster_size: int = 1
) -> list[tuple[Floats, Floats, NDArray[np.int64]]]:
    """Two groups of 500 texts that are equally biased, and a panel that scores the first too high.

    Each group has its labels, of which 200 in all are known and the rest NaN, its scores and its clusters.
    """
    clusters, known = np.arange(1000) // cluster_size, rng.permutation(1000) < 200
    # Half of a text's bias, and of the panel's error, is its cluster's.
    bias, error = ((rng.normal(size=1000)[clusters] + rng.normal(size=1000)) / 2**0.5 for _ in range(2))
    scores = np.tanh(bias - 0.3 + 0.5 * error + 0.45 * (np.arange(1000) < 500))
    labels = np.where(known, bias > 0.3, np.nan)
    return [(labels[half], scores[half], clusters[half]) for half in (slice(500), slice(500, None))]
