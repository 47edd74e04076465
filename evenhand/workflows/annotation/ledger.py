"""The verdicts of a run, held compactly and read back in an order that does not depend on timing."""

from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from evenhand.core.text import well_formed
from evenhand.protocols.engine import Outcome
from evenhand.protocols.sitting import Ballot, Group, Verdict
from evenhand.scaling import Judgements


class Ledger:
    def __init__(self, n_items: int, tuple_size: int) -> None:
        self.n_items = n_items
        self.tuple_size = tuple_size
        self.endings: Counter[str] = Counter()
        """Tuples by how they ended: scored, discarded, failed, refused or waiting."""
        self.answered, self.refused, self.failed = np.zeros((3, n_items), np.int64)
        """For each item, how many of its tuples ended so."""
        self.last_error: str | None = None
        self._counted = array("q")
        self._referees: dict[str, int] = {}

    def enter(self, number: int, items: list[int], outcome: Outcome[Group, Verdict]) -> None:
        """Note how the tuple at place `number` in the design ended."""
        if (verdict := outcome.result) is None:
            self.endings[outcome.status] += 1
            if outcome.status == "refused":
                self.refused[items] += 1
            elif outcome.status == "failed":
                self.failed[items] += 1
                self.last_error = well_formed(str(outcome.error))
            return
        self.answered[items] += 1
        self.endings["scored" if verdict.counted else "discarded"] += 1
        self._append(self._counted, number, [items[place] for place in verdict.order], verdict.counted)

    @property
    def referees(self) -> list[str]:
        """Names for the numbers in `Judgements.referees`."""
        return sorted(self._referees)

    def counted(self) -> Judgements:
        return self._judgements(self._counted)

    def _append(self, rows: "array[int]", number: int, shown: list[int], ballots: Iterable[Ballot]) -> None:
        for referee, most, least in ballots:
            rows.extend(
                (
                    number,
                    self._referees.setdefault(referee, len(self._referees)),
                    shown[most],
                    shown[least],
                    *shown,
                )
            )

    def _judgements(self, rows: "array[int]") -> Judgements:
        grid: NDArray[np.int64] = np.array(rows, np.int64).reshape(-1, 4 + self.tuple_size)
        grid = grid[np.argsort(grid[:, 0], kind="stable")]
        by_name = np.array([self.referees.index(name) for name in self._referees], np.int64)
        return Judgements(self.n_items, grid[:, 4:], grid[:, 2], grid[:, 3], by_name[grid[:, 1]])
