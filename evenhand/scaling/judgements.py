"""Votes, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True, slots=True, eq=False)
class Judgements:
    """Best-worst votes, one to a row. Items are numbered from 0 to `n_items - 1`."""

    n_items: int
    tuples: NDArray[np.int64]
    """The items shown, with shape (votes, tuple size)."""
    best: NDArray[np.int64]
    """The item chosen, not its position in the tuple. So is `worst`."""
    worst: NDArray[np.int64]
    referees: NDArray[np.int64]
    """Who voted, numbered from 0."""

    def __len__(self) -> int:
        return len(self.tuples)

    @staticmethod
    def join(*parts: "Judgements") -> "Judgements":
        columns = zip(*((part.tuples, part.best, part.worst, part.referees) for part in parts), strict=True)
        return Judgements(max(part.n_items for part in parts), *map(np.concatenate, columns))

    def select(self, votes: ArrayLike) -> "Judgements":
        """The votes that a mask or a list of indices picks, on the same items."""
        rows = np.asarray(votes)
        if rows.size == 0:  # NumPy takes an empty list for floats, which cannot index.
            rows = rows.astype(np.int64)
        return Judgements(
            self.n_items, self.tuples[rows], self.best[rows], self.worst[rows], self.referees[rows]
        )

    def attention_checks(self) -> NDArray[np.bool_]:
        """Which rows repeat an item, or have the same best and worst."""
        repeats = (np.diff(np.sort(self.tuples)) == 0).any(axis=1)
        return np.asarray(repeats | (self.best == self.worst))

    def tuple_numbers(self) -> NDArray[np.int64]:
        """For each vote, a number from 0 that it shares with the votes on the same set of items."""
        sets = np.sort(self.tuples)
        order = np.lexsort(sets.T)
        numbers = np.zeros(len(self), np.int64)
        numbers[order[1:]] = np.cumsum((np.diff(sets[order], axis=0) != 0).any(axis=1))
        return numbers
