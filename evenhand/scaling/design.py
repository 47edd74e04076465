"""Choosing the tuples to show.

The design is an endless stream of rounds, cut into tuples. A round shows every item once, which keeps
any prefix even, and it depends only on the rounds before it, so a longer design extends a shorter one.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evenhand.core.errors import UsageError
from evenhand.scaling.pairs import PairCounts

_EMPTY = -1
"""A slot in a round's last tuple that the next round fills."""
_FORBIDDEN = 1 << 40
"""A cost above any number of repeated pairs."""
_MAX_STEPS = 60
"""With few items some repeats are unavoidable, so the search needs an end."""


def design_tuples(n_items: int, count: int, *, size: int = 4, seed: int = 0) -> NDArray[np.int64]:
    """`count` tuples of `size` different items, with pairs repeated as little as a local search can manage.

    In every prefix of the rows, the items' numbers of appearances differ by at most one.
    """
    if size < 2:
        raise UsageError(f"A tuple of {size} compares nothing: use a tuple size of 2 or more.")
    if n_items < size:
        raise UsageError(f"Tuples of {size} need {size} distinct texts, not {n_items}: add more texts.")
    if count < 0:
        raise UsageError(f"Cannot design {count} tuples: ask for 0 or more.")
    if seed < 0:
        raise UsageError(f"The seed is {seed}: use 0 or more.")

    rng = np.random.default_rng(seed)
    met = PairCounts(n_items)
    stream = np.empty(count * size + n_items, np.int64)
    for start in range(0, count * size, n_items):
        unfinished = stream[start - start % size : start]
        tuples, fresh = _shuffled_round(n_items, size, unfinished, rng)
        _separate(tuples, fresh, met, rng)
        _record(tuples, fresh, met)
        stream[start : start + n_items] = tuples[fresh]
    return stream[: count * size].reshape(count, size)


def avoid_repeats(
    tuples: NDArray[np.int64], earlier: NDArray[np.int64], n_items: int, rng: np.random.Generator
) -> None:
    """Swap items between a round's tuples, in place, so that they repeat few of the earlier tuples' pairs."""
    if len(tuples) > 1:
        _record(earlier, np.ones(earlier.shape, bool), met := PairCounts(n_items))
        _separate(tuples, np.ones(tuples.shape, bool), met, rng)


def count_components(together: list[NDArray[np.int64]]) -> int:
    """Into how many sets these tuples fall, such that no chain of tuples leads from one to another."""
    items = np.concatenate(together)
    first = np.repeat([each[0] for each in together], list(map(len, together)))
    links = coo_array((np.ones(len(items)), (first, items)), shape=(items.max() + 1,) * 2)
    return len(set(connected_components(links, directed=False)[1][items]))


def _shuffled_round(
    n_items: int, size: int, unfinished: NDArray[np.int64], rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """A shuffled round that first completes the unfinished tuple, and a mask of the slots that it fills."""
    order = rng.permutation(n_items)
    # The items already in that tuple must not be put in it again.
    order[:size] = order[:size][np.argsort(np.isin(order[:size], unfinished), kind="stable")]
    padding = np.full(-(len(unfinished) + n_items) % size, _EMPTY)
    slots = np.concatenate([unfinished, order, padding])
    fresh = slots != _EMPTY
    fresh[: len(unfinished)] = False
    return slots.reshape(-1, size), fresh.reshape(-1, size)


def _separate(
    tuples: NDArray[np.int64], fresh: NDArray[np.bool_], met: PairCounts, rng: np.random.Generator
) -> None:
    """Reduce repeated pairs of items: match the tuples at random, and make each match's best swap."""
    size = tuples.shape[1]
    repeats = _repeats(tuples, met) * fresh
    for _ in range(_MAX_STEPS if len(tuples) > 1 else 0):
        clashing = repeats.sum(axis=1) > 0
        if not clashing.any():
            return
        matches = rng.permutation(len(tuples))[: len(tuples) // 2 * 2].reshape(-1, 2)
        left, right = matches[clashing[matches].any(axis=1)].T

        # change[m, i, j] is the repeats gained by swapping slot i on the left for slot j on the right.
        change = _repeats_after_swap(tuples[left], tuples[right], met)
        change -= repeats[left, :, None] + repeats[right, None, :]
        change[~(fresh[left, :, None] & fresh[right, None, :])] = _FORBIDDEN
        change = change.reshape(-1, size * size)

        # A swap that gains nothing is made too, since it can open the way to one that does.
        worthwhile = change.min(axis=1) <= 0
        left, right = left[worthwhile], right[worthwhile]
        i, j = np.divmod(change[worthwhile].argmin(axis=1), size)
        tuples[left, i], tuples[right, j] = tuples[right, j], tuples[left, i]
        changed = np.concatenate([left, right])
        repeats[changed] = _repeats(tuples[changed], met) * fresh[changed]


def _repeats(tuples: NDArray[np.int64], met: PairCounts) -> NDArray[np.int64]:
    """For each slot, how often its item has met the others in its tuple."""
    size = tuples.shape[1]
    first, second = np.triu_indices(size, 1)
    slots_of_pair: NDArray[np.int64] = np.eye(size, dtype=np.int64)[[first, second]].sum(axis=0)
    return met.count(tuples[:, first], tuples[:, second]) @ slots_of_pair


def _repeats_after_swap(
    left: NDArray[np.int64], right: NDArray[np.int64], met: PairCounts
) -> NDArray[np.int64]:
    """For each possible swap, how often the two items have met those that they would join."""
    ours, theirs = left[:, :, None], right[:, None, :]
    across = np.where(ours == theirs, _FORBIDDEN, met.count(ours, theirs))
    totals = across.sum(axis=2, keepdims=True) + across.sum(axis=1, keepdims=True)
    joined: NDArray[np.int64] = totals - 2 * across  # The two that trade places do not meet.
    return joined


def _record(tuples: NDArray[np.int64], fresh: NDArray[np.bool_], met: PairCounts) -> None:
    first, second = np.triu_indices(tuples.shape[1], 1)
    new = fresh[:, second]
    met.add(tuples[:, first][new], tuples[:, second][new])
