"""Further tuples for the items that have been shown least."""

import math

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.likelihood import Floats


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
