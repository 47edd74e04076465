"""A panel's votes, held compactly and read back in an order that does not depend on timing."""

from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.text import well_formed
from evenhand.protocols.annotation.tuples import Ballot, Verdict
from evenhand.protocols.engine import Outcome
from evenhand.scaling import Floats, Judgements


class VoteStore:
    """The votes of one annotation. A tuple's number is its place in the order in which they were sent."""

    def __init__(self, n_items: int, tuple_size: int) -> None:
        self.n_items = n_items
        self.tuple_size = tuple_size
        self.endings: Counter[str] = Counter()
        """Conversations by how they ended: scored, discarded, failed, refused or waiting."""
        self.answered, self.refused, self.failed = np.zeros((3, n_items), np.int64)
        """For each item, how many of its conversations ended so."""
        self.incomplete = 0
        """Conversations that the next run will retry, beyond those that ended as failed here."""
        self.last_error: str | None = None
        self.refusals: Counter[str] = Counter()
        """By referee, in tuples that others went on to answer. So are `failures`."""
        self.failures: Counter[str] = Counter()
        self.solo: dict[str, Floats] = {}
        """By referee, the scores that it gave to each text alone."""
        self.adaptive: list[range] = []
        """The numbers of the tuples that were not drawn at random."""
        self.outcome_by_number = array("q")
        """Where in the transcript each tuple's verdict is, or 0 if it has none."""
        self.solo_outcomes = array("q")
        """Where in the transcript the solo scores are."""
        self._referees: dict[str, int] = {}
        self._counted, self._first = array("q"), array("q")
        self._entries = 0

    def end(self, items: list[int], outcome: Outcome[Any, Any], *, discarded: bool = False) -> None:
        """Note how a conversation about these items ended."""
        ending = "scored" if outcome.status == "done" else outcome.status
        self.endings["discarded" if discarded else ending] += 1
        match outcome.status:
            case "done":
                self.answered[items] += 1
            case "refused":
                self.refused[items] += 1
            case "failed":
                self.failed[items] += 1
        self.note_error(outcome, counted=outcome.status == "failed")

    def note_error(self, outcome: Outcome[Any, Any], *, counted: bool = False) -> None:
        if outcome.error and outcome.status != "refused":
            self.incomplete += not counted
            self.last_error = well_formed(str(outcome.error))

    def adopt_errors(self, other: "VoteStore") -> None:
        self.incomplete += other.incomplete + other.endings["failed"]
        self.last_error = other.last_error or self.last_error

    def enter(self, number: int, items: list[int], outcome: Outcome[Any, Verdict]) -> None:
        verdict = outcome.result
        self.end(items, outcome, discarded=verdict is not None and not verdict.counted)
        if verdict:
            self.refusals.update(verdict.refused)
            self.failures.update(verdict.failed)
            self.revise(number, items, verdict, outcome.seq)

    def revise(self, number: int, items: list[int], verdict: Verdict, seq: int) -> None:
        """Put a verdict in the place of any earlier one on the same tuple."""
        self._entries += 1
        self.outcome_by_number.extend([0] * (number + 1 - len(self.outcome_by_number)))
        self.outcome_by_number[number] = seq
        shown = [items[place] for place in verdict.order]
        self._append(self._counted, number, shown, verdict.counted)
        self._append(self._first, number, shown, verdict.first)

    def enter_solo(self, item: int, outcome: Outcome[Any, dict[str, float]]) -> None:
        self.solo_outcomes.append(outcome.seq)
        for referee, score in (outcome.result or {}).items():
            if referee not in self.solo:
                self.solo[referee] = np.full(self.n_items, np.nan)
            self.solo[referee][item] = score

    @property
    def referees(self) -> list[str]:
        """Names for the numbers in `Judgements.referees`."""
        return sorted(self._referees)

    def counted(self, *, random_only: bool = False) -> Judgements:
        """The votes that the protocol returned."""
        return self._judgements(self._counted, random_only)[1]

    def first_votes(self, *, random_only: bool = False) -> Judgements:
        """The votes that referees cast before hearing each other, whether or not they counted."""
        return self._judgements(self._first, random_only)[1]

    def numbered_first_votes(self) -> tuple[NDArray[np.int64], Judgements]:
        """The same, with the number of each vote's tuple."""
        return self._judgements(self._first, random_only=False)

    def _append(self, rows: "array[int]", number: int, shown: list[int], ballots: Iterable[Ballot]) -> None:
        for name, most, least in ballots:
            referee = self._referees.setdefault(name, len(self._referees))
            rows.extend((number, self._entries, referee, shown[most], shown[least], *shown))

    def _judgements(self, rows: "array[int]", random_only: bool) -> tuple[NDArray[np.int64], Judgements]:
        grid: NDArray[np.int64] = np.array(rows, np.int64).reshape(-1, 5 + self.tuple_size)
        numbers, entries = grid.T[:2]
        latest = np.zeros(numbers.max(initial=0) + 1, np.int64)
        np.maximum.at(latest, numbers, entries)
        for span in self.adaptive if random_only else ():
            latest[span.start : span.stop] = 0
        kept = np.flatnonzero(entries == latest[numbers])
        grid = grid[kept[np.argsort(numbers[kept], kind="stable")]]
        by_name = np.array([self.referees.index(name) for name in self._referees], np.int64)
        return grid[:, 0], Judgements(self.n_items, grid[:, 5:], grid[:, 3], grid[:, 4], by_name[grid[:, 2]])
