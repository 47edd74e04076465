"""Which items have already shared a tuple."""

import numpy as np
from numpy.typing import NDArray


class PairCounts:
    """A multiset of unordered pairs, in memory that grows with the pairs seen and not the items squared."""

    def __init__(self, n_items: int) -> None:
        self._n_items = n_items
        self._keys: NDArray[np.int64] = np.empty(0, np.int64)

    def add(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> None:
        self._keys = np.concatenate([self._keys, np.sort(self._key(first, second))])
        self._keys.sort(kind="stable")  # Merges the two sorted runs in linear time.

    def count(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
        """How often each pair was added. The arguments broadcast."""
        keys = self._key(first, second)
        order = np.argsort(keys, axis=None)  # Searching in order keeps to the processor's cache.
        wanted = keys.ravel()[order]
        counts = np.empty_like(wanted)
        counts[order] = self._keys.searchsorted(wanted, "right") - self._keys.searchsorted(wanted, "left")
        return counts.reshape(keys.shape)

    def _key(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
        keys: NDArray[np.int64] = np.minimum(first, second) * self._n_items + np.maximum(first, second)
        return keys
