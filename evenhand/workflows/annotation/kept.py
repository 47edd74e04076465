"""What a run takes over from earlier runs in its folder."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tuples = NDArray[np.int64]


class Draw(IntEnum):
    """How a tuple was chosen."""

    RANDOM = 0
    ADAPTIVE = 1
    REPAIR = 2


@dataclass(frozen=True)
class Kept:
    """Tuples and verdicts that are already paid for, as JSON data. Texts are places in this run's list.

    A tuple is answered from the record only if it has the same round and order of texts as before.
    """

    items: list[int]
    """The planned tuples, one after another."""
    rounds: list[int]
    draws: list[int]
    reviewed: list[int]
    """The numbers of those that had second opinions."""
    spares: list[list[int]]
    """Tuples that are sent only if they are needed again, each after its round: repairs, and examples'."""
    verdicts: list[tuple[int, str]]
    """The texts that were rated for the cut, each with its rater."""
    anchors: list[Any]
    """Earlier extensions' anchors that this one would not have chosen."""
    appearances: int
    """How often the earlier run showed a text."""
    is_small_edit: bool
    """So little changed that the earlier run's choices of how far to go still stand."""
    is_whole: bool
    """The earlier run had the same texts and settings, and finished."""


@dataclass
class Spares:
    """Recorded tuples that are looked up by their first text. Each is given out once."""

    _by_first: dict[int, list[list[int]]] = field(default_factory=dict)
    _rounds: dict[tuple[int, ...], list[int]] = field(default_factory=dict)

    def add(self, round: int, items: list[int]) -> None:
        self._by_first.setdefault(items[0], []).append(items)
        self._rounds.setdefault(tuple(items), []).append(round)

    def take(self, first: int) -> list[int] | None:
        return found.pop(0) if (found := self._by_first.get(first)) else None

    def round_of(self, items: list[int], otherwise: int) -> int:
        """The round of a tuple that is being sent, which is then no longer spare."""
        if not (found := self._rounds.get(tuple(items))):
            return otherwise
        if items in (untaken := self._by_first[items[0]]):
            untaken.remove(items)
        return found.pop(0)
