"""Extra tuples for texts whose own were refused or failed because of another text in them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evenhand.workflows.annotation.kept import Spares
from evenhand.workflows.annotation.store import VoteStore

_ROUNDS = 4
_STRIKES = 2
"""A text that is turned down this often among texts that are known to pass is itself the cause."""


def repair_rounds(store: VoteStore, seed: int, spares: Spares) -> Iterator[NDArray[np.int64]]:
    """Rounds of tuples, each drawn from how the store stands after the one before.

    A text that has had no answer, or has had most of its tuples refused, is put among texts that have.
    """
    rng = np.random.default_rng([seed, _ROUNDS])
    refused = store.refused.copy()
    for number in range(_ROUNDS):
        passed = np.flatnonzero(store.answered)
        if len(passed) < store.tuple_size:
            return
        suspect = (store.answered == 0) & (store.refused + store.failed > 0) & (number < _STRIKES)
        short = (store.answered > 0) & (store.answered < refused)
        tuples = []
        for item in np.flatnonzero(suspect | short).tolist():
            mates = rng.choice(passed, store.tuple_size, replace=False)
            tuples.append(spares.take(item) or [item, *mates[mates != item][: store.tuple_size - 1]])
        if tuples:
            yield np.array(tuples, np.int64)
