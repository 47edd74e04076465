"""Choosing the next observations: the tuples and the items about which a call would tell most."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from evenhand.scaling.judgements import Floats
from evenhand.scaling.likelihood import Fit
from evenhand.scaling.verdicts import Threshold

OPENING_ROUNDS = 4
"""Random rounds before the scores are good enough to choose tuples by."""
SHARP = 1.3
"""The least spread, in logits, at which neighbours on the scale are told apart often enough to pay."""
_NEAR = 0.35
"""How far from the cut, in standard deviations of the items, a verdict still tells much about it."""


def can_adapt(fit: Fit) -> bool:
    """Whether adaptive tuples would do better than random ones."""
    return bool(fit.spread >= SHARP and np.count_nonzero(~np.isnan(fit.strengths)) >= 5 * fit.tuple_size)


def anchored_round(
    fit: Fit, is_new: NDArray[np.bool_], rng: np.random.Generator, *, adapt: bool
) -> NDArray[np.int64]:
    """Show each new item once, with an old one in every tuple. To adapt is to group neighbours."""
    new, old, seats = np.flatnonzero(is_new), np.flatnonzero(~is_new), min(fit.tuple_size - 1, is_new.sum())
    strengths, errors = np.nan_to_num(fit.strengths), np.nan_to_num(fit.errors, nan=fit.spread)
    draws = rng.normal(strengths, errors) if adapt else rng.random(len(is_new))
    ranked, anchors = new[np.argsort(draws[new])], old[np.argsort(draws[old])]
    groups = ranked[np.minimum(np.arange(0, len(new), seats), len(new) - seats)[:, None] + np.arange(seats)]
    wanted = fit.tuple_size - seats
    nearest = np.minimum(np.searchsorted(draws[anchors], draws[groups].mean(axis=1)), len(old) - wanted)
    return rng.permutation(np.hstack([groups, anchors[nearest[:, None] + np.arange(wanted)]]))


def shortfall_round(
    shown: NDArray[np.int64],
    is_new: NDArray[np.bool_],
    rng: np.random.Generator,
    *,
    size: int,
    new_seats: int,
    places: Floats | None = None,
) -> NDArray[np.int64]:
    """Tuples that show the least shown items once more. No item is in two of them.

    Args:
        shown: How often each item has been shown.
        is_new: The items that must be compared with the others, to be on one scale with them.
        new_seats: How many new items share a tuple, as long as there are others to fill it.
        places: Each item's place on the scale, to group neighbours. Otherwise tuples are random.
    """
    order = rng.permutation(len(shown))
    is_short = shown[order] == shown.min()
    short, rest = order[is_short], order[~is_short]
    preference = shown[rest] if places is None else _distances(places[rest], places[short])
    rest = rest[np.lexsort([preference, is_new[rest]])]
    mixed = min(is_new[short].sum() / new_seats, (len(short) + np.count_nonzero(~is_new[rest])) / size)
    count = min(math.ceil(max(len(short) / size, mixed)), len(shown) // size)
    items = rng.permutation(np.concatenate([short, rest])[: count * size])
    if places is not None:
        return rng.permutation(items[np.argsort(places[items])].reshape(count, size))
    # Filling a column at a time spreads the new items evenly over the tuples.
    return items[np.argsort(is_new[items], kind="stable")].reshape(size, count).T


def _distances(values: Floats, others: Floats) -> Floats:
    """How far each value is from the nearest of the others."""
    bounds = np.concatenate([[-np.inf], np.sort(others), [np.inf]])
    above = np.searchsorted(bounds, values)
    return np.asarray(np.minimum(values - bounds[above - 1], bounds[above] - values))


def most_telling(fit: Fit, candidates: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Up to `count` of these tuples: those whose votes would do most for the order. None shares an item.

    A vote tells most about items that are uncertain and close to each other. It matters most where the
    scale is crowded, since there an error puts an item on the wrong side of many others.
    """
    strengths = np.nan_to_num(fit.strengths)[candidates]
    variances = np.nan_to_num(fit.errors, nan=fit.spread)[candidates] ** 2
    softened = strengths / np.sqrt(1 + variances.mean(axis=1, keepdims=True) / 2)
    chances = softmax(softened, axis=1), softmax(-softened, axis=1)
    information = sum(each * (1 - each) for each in chances)
    removed = variances**2 * information / (1 + variances * information)
    gains = (removed * np.exp(-((strengths / fit.spread) ** 2) / 2)).sum(axis=1)
    chosen, taken = list[list[int]](), set[int]()
    for items in candidates[np.argsort(-gains, kind="stable")].tolist():
        if len(chosen) < count and taken.isdisjoint(items):
            chosen.append(items)
            taken.update(items)
    return np.array(chosen, np.int64).reshape(-1, candidates.shape[1])


def along_the_scale(fit: Fit, items: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """`count` of these items, at even steps from the lowest to the highest."""
    ranked = items[np.argsort(fit.strengths[items], kind="stable")]
    steps: NDArray[np.int64] = np.linspace(0, len(ranked) - 1, count).round().astype(np.int64)
    return ranked[np.unique(steps)]


def near_the_cut(
    fit: Fit, cut: Threshold, items: NDArray[np.int64], count: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """`count` of these items, drawn from where the cut may lie."""
    distances = (fit.strengths[items] - cut.value) / np.hypot(cut.error, _NEAR * fit.spread)
    return items[np.argsort(distances**2 / 2 - rng.gumbel(size=len(items)))[:count]]
