"""Further tuples for the items that have been shown least. A new design is the top-up of no tuples."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.design import avoid_repeats, design_tuples
from evenhand.scaling.judgements import Floats, Ints
from evenhand.scaling.likelihood import Fit
from evenhand.scaling.selection import anchored_round, shortfall_round


class Group(NamedTuple):
    """Items that may share a tuple, how many tuples they are to have, and the seed for drawing those."""

    items: Ints
    count: int  # type: ignore[assignment]
    seed: int


def top_up(
    groups: list[Group],
    sent: Ints,
    kept: Ints,
    is_open: NDArray[np.bool_],
    *,
    level: float | None,
    fit: Fit | None = None,
    anchored: Fit | None = None,
    for_counting: bool = False,
) -> Ints:
    """Tuples towards each group's count, and towards an even share of those for each item.

    Args:
        groups: The items. None is in two groups.
        sent: The tuples so far.
        kept: Those of them that an earlier run drew. Items that are in few of them are new.
        is_open: The items that may get further tuples.
        level: Stop when every item has been shown this often. By default, after one more round.
        fit: With this, tuples group neighbours on the scale. Otherwise they are random.
        anchored: An earlier scale. Every tuple holds one of its items, which need no tuples of their own.
        for_counting: Counts ignore whom an item met, so new items must not mostly meet each other.
    """
    size, n_items = sent.shape[1], len(is_open)
    shown, in_kept = (np.bincount(each.ravel(), minlength=n_items) for each in (sent, kept))
    needs_tuples = np.isnan(anchored.strengths) if anchored else np.ones(n_items, bool)
    drawn = [sent[:0]]
    for items, count, seed in groups:
        have, own = int(shown[items].sum()) // size, items[needs_tuples[items]]
        if not have and not anchored:
            first = min(count, (level or 1) * math.ceil(len(items) / size))
            drawn.append(items[design_tuples(len(items), int(first), size=size, seed=seed)])
            continue
        waiting, rng = own[is_open[own]], np.random.default_rng([seed, have])
        if len(waiting) < (1 if anchored else size):
            continue
        quota = count * (min(size - 1, len(own)) if anchored else size) // len(own)
        goal = shown[waiting].min() + 1 if level is None else level
        while shown[waiting].min() < goal and (shown[waiting].min() < quota or have < count):
            if anchored:
                least = waiting[shown[waiting] == shown[waiting].min()]
                tuples = _with_anchors(least, fit or anchored, needs_tuples, rng, adapt=fit is not None)
            else:
                is_new, seats = in_kept[waiting] < quota / 2, 1 if for_counting else size - 1
                places = _places(fit, waiting, rng) if fit else None
                tuples = waiting[
                    shortfall_round(shown[waiting], is_new, rng, size=size, new_seats=seats, places=places)
                ]
            tuples = tuples if shown[waiting].min() < quota else tuples[: count - have]
            if not (fit or anchored):
                earlier = np.concatenate([sent, *drawn])
                avoid_repeats(tuples, earlier[np.isin(earlier[:, 0], items)], n_items, rng)
            drawn.append(tuples)
            np.add.at(shown, tuples, 1)
            have += len(tuples)
    return np.concatenate(drawn)


def one_round(groups: list[Group], size: int, rng: np.random.Generator, fit: Fit | None) -> Ints:
    """Tuples that show each item about once: among its neighbours on a fit's scale, or else at random."""
    ranked = [items[np.argsort(_places(fit, items, rng, noise=0.3))] for items, _, _ in groups]
    return np.concatenate([items[_starts(len(items), size)[:, None] + np.arange(size)] for items in ranked])


def _starts(count: int, size: int) -> Ints:
    """The last tuple overlaps the one before when the items do not divide evenly."""
    return np.minimum(np.arange(0, count, size), count - size)


def _places(fit: Fit | None, items: Ints, rng: np.random.Generator, noise: float = 1.0) -> Floats:
    """A draw from what is known of each item, so that the noisier the votes, the wider its company."""
    if fit is None:
        return rng.random(len(items))
    errors = np.nan_to_num(fit.errors[items], nan=fit.spread)
    return rng.normal(np.nan_to_num(fit.strengths[items]), noise * errors)


def _with_anchors(
    new: Ints, fit: Fit, is_new: NDArray[np.bool_], rng: np.random.Generator, *, adapt: bool
) -> Ints:
    items = np.concatenate([new, np.flatnonzero(~is_new)])
    part = replace(fit, strengths=fit.strengths[items], errors=fit.errors[items])
    return items[anchored_round(part, is_new[items], rng, adapt=adapt)]
