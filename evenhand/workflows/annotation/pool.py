"""The observations of an annotation, held compactly and read back in an order that timing cannot change."""

from array import array
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.core.text import well_formed
from evenhand.protocols.annotation.tuples import Ballot, Draw, Verdict
from evenhand.protocols.engine import Outcome
from evenhand.scaling import Floats, Ints, Judgements


class Ask(IntEnum):
    """What a round asks for, in the order in which a run goes through them."""

    READINGS = 0
    RATINGS = 1
    VOTES = 2
    REPAIRS = 3
    VERDICTS = 4
    EXAMPLES = 5
    SECOND_VOTES = 6


class Round(NamedTuple):
    """Conversations that go out together."""

    ask: Ask
    rows: Ints
    """For a tuple: its round, its draw and its texts. For a verdict: the text and the referee.
    For a second vote: the tuple's number. Otherwise, the text."""
    reliability: float = 0.0
    """What it was when second votes were chosen."""


class Pool:
    """The votes, readings and verdicts so far. A tuple's number is its place among those that were sent."""

    def __init__(self, n_items: int, tuple_size: int) -> None:
        self.n_items, self.tuple_size = n_items, tuple_size
        self.sent: Ints = np.empty((0, 2 + tuple_size), np.int64)
        """The rows of all tuples."""
        self.rounds: list[Round] = []
        """Those that this run chose, and did not keep from an earlier one."""
        self.endings: Counter[str] = Counter()
        """Conversations by how they ended: scored, discarded, failed, refused or waiting."""
        self.answered, self.refused, self.failed, self.asked_for_verdict = np.zeros((4, n_items), np.int64)
        """For each item, how many of its conversations ended so, and whether it was put to a rater."""
        self.incomplete = 0
        """Conversations that the next run will retry, beyond those that ended as failed here."""
        self.last_error: str | None = None
        self.refusals: Counter[str] = Counter()
        """By referee, in tuples that others went on to answer. So are `failures`."""
        self.failures: Counter[str] = Counter()
        self.solo: dict[str, Floats] = {}
        """By referee, the scores that it gave to each text alone. Those for the cut are in `verdicts`."""
        self.verdicts: dict[str, Floats] = {}
        self.examples: Pool | None = None
        """The observations of labelled texts, which are kept apart so that they move no score."""
        self.outcome_by_number = array("q")
        """Where in the transcript each tuple's result is, or 0 if it has none."""
        self.solo_outcomes, self.verdict_outcomes = array("q"), array("q")
        self._referees: dict[str, int] = {}
        self._counted, self._first = array("q"), array("q")
        self._entries = 0

    def end(self, items: list[int], outcome: Outcome[Any, Any], *, discarded: bool = False) -> None:
        """Note how a conversation about these items ended."""
        ending = "scored" if outcome.status == "done" else outcome.status
        self.endings["discarded" if discarded else ending] += 1
        counts = {"done": self.answered, "refused": self.refused, "failed": self.failed}
        if outcome.status in counts:
            counts[outcome.status][items] += 1
        self.note_error(outcome, counted=outcome.status == "failed")

    def note_error(self, outcome: Outcome[Any, Any], *, counted: bool = False) -> None:
        if outcome.error and outcome.status != "refused":
            self.incomplete += not counted
            self.last_error = well_formed(str(outcome.error))

    def enter(self, number: int, draw: int, items: list[int], outcome: Outcome[Any, Verdict]) -> None:
        verdict = outcome.result
        self.end(items, outcome, discarded=verdict is not None and not verdict.counted)
        if verdict:
            self.refusals.update(verdict.refused)
            self.failures.update(verdict.failed)
            self.revise(number, draw, items, verdict, outcome.seq)

    def revise(self, number: int, draw: int, items: list[int], verdict: Verdict, seq: int) -> None:
        """Put a tuple's result in the place of any earlier one."""
        self._entries += 1
        self.outcome_by_number.extend([0] * (number + 1 - len(self.outcome_by_number)))
        self.outcome_by_number[number] = seq
        shown = [items[place] for place in verdict.order]
        self._append(self._counted, number, draw, shown, verdict.counted)
        self._append(self._first, number, draw, shown, verdict.first)

    def enter_solo(self, item: int, outcome: Outcome[Any, Any], *, for_cut: bool = False) -> None:
        (self.verdict_outcomes if for_cut else self.solo_outcomes).append(outcome.seq)
        table = self.verdicts if for_cut else self.solo
        for referee, score in (outcome.result or {}).items():
            if referee not in table:
                table[referee] = np.full(self.n_items, np.nan)
            table[referee][item] = score

    @property
    def referees(self) -> list[str]:
        """Names for the numbers in `Judgements.referees`."""
        return sorted(self._referees)

    @property
    def is_asked(self) -> NDArray[np.bool_]:
        return self.answered + self.refused + self.failed > 0

    def counted(self, *draws: Draw) -> Judgements:
        """The votes that the protocol returned, on tuples that were drawn in these ways or in any."""
        return self._judgements(self._counted, draws)[1]

    def first_votes(self, *draws: Draw) -> Judgements:
        """The votes that referees cast before hearing each other, whether or not they counted."""
        return self._judgements(self._first, draws)[1]

    def numbered_first_votes(self) -> tuple[Ints, Judgements]:
        """The same, with the number of each vote's tuple."""
        return self._judgements(self._first, ())

    def _append(
        self, rows: "array[int]", number: int, draw: int, shown: list[int], ballots: Iterable[Ballot]
    ) -> None:
        for name, most, least in ballots:
            referee = self._referees.setdefault(name, len(self._referees))
            rows.extend((number, self._entries, draw, referee, shown[most], shown[least], *shown))

    def _judgements(self, rows: "array[int]", draws: tuple[Draw, ...]) -> tuple[Ints, Judgements]:
        grid: Ints = np.array(rows, np.int64).reshape(-1, 6 + self.tuple_size)
        numbers, entries, drawn = grid.T[:3]
        latest = np.zeros(numbers.max(initial=0) + 1, np.int64)
        np.maximum.at(latest, numbers, entries)
        kept = np.flatnonzero((entries == latest[numbers]) & np.isin(drawn, draws or list(Draw)))
        grid = grid[kept[np.argsort(numbers[kept], kind="stable")]]
        by_name = np.array([self.referees.index(name) for name in self._referees], np.int64)
        return grid[:, 0], Judgements(self.n_items, grid[:, 6:], grid[:, 4], grid[:, 5], by_name[grid[:, 3]])
