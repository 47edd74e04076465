"""Sending texts and tuples to the panel, and storing the votes that come back."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import AbstractContextManager, aclosing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.panel.reader import Passage
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.tuples import Group, Verdict, run_tuple
from evenhand.protocols.engine import Outcome
from evenhand.runs.progress import ProgressBar, progress_bar
from evenhand.runs.recorded import note_rows
from evenhand.runs.run import Run
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.store import VoteStore

Tuples = NDArray[np.int64]


class VoteCollector:
    """Collects the panel's votes on a list of texts. If the run stops, its store has the votes so far."""

    def __init__(self, plan: Plan, run: Run, texts: Sequence[str]) -> None:
        self.plan = plan
        self.run = run
        self.texts = texts
        self.store = VoteStore(len(texts), plan.tuple_size)
        self.rounds: list[Tuples] = []

    @property
    def count(self) -> int:
        """How many tuples have been sent."""
        return sum(map(len, self.rounds))

    def progress_bar(self, label: str, total: int) -> AbstractContextManager[ProgressBar]:
        return progress_bar(label, total, shown=self.run.progress)

    async def score_alone(
        self, items: Sequence[int], panel: Panel, bar: ProgressBar, stage: str, *, tally: bool = True
    ) -> None:
        """Have a panel score each of these texts by itself. `tally` counts how the conversations end."""
        passages = (Passage(bias=self.plan.bias, text=self.texts[item]) for item in items)
        protocol = partial(self.plan.protocol if self.plan.is_direct else direct, panel=panel)
        async with aclosing(self.run.engine.map(protocol, passages, stage=stage)) as outcomes:
            async for outcome in outcomes:
                self.store.enter_solo(items[outcome.index], outcome)
                if tally:
                    self.store.end([items[outcome.index]], outcome)
                bar.count(failed=outcome.status != "done")

    async def compare(self, tuples: Tuples, bar: ProgressBar, stage: str = "compare") -> None:
        """Send new tuples to the panel."""
        first = self.count
        self.rounds.append(tuples)
        await note_rows(self.run.engine, "tuples", tuples, first=first, stage=stage)
        async with self._run_tuples(self.plan.protocol, enumerate(tuples, first), stage) as outcomes:
            async for outcome in outcomes:
                self.store.enter(first + outcome.index, tuples[outcome.index].tolist(), outcome)
                bar.count(failed=outcome.status != "done")

    async def review(self, numbers: range, protocol: AnnotationProtocol, bar: ProgressBar) -> None:
        """Take earlier tuples through a longer protocol. The calls made so far are recalled."""
        tuples = np.concatenate(self.rounds)[numbers]
        async with self._run_tuples(protocol, zip(numbers, tuples, strict=True), "review") as outcomes:
            async for outcome in outcomes:
                self.store.note_error(outcome)
                if outcome.result:
                    self.store.revise(
                        numbers[outcome.index], tuples[outcome.index].tolist(), outcome.result, outcome.seq
                    )
                bar.count(failed=outcome.status != "done")

    def _run_tuples(
        self, protocol: AnnotationProtocol, tuples: Iterable[tuple[int, Tuples]], stage: str
    ) -> aclosing[AsyncGenerator[Outcome[Group, Verdict]]]:
        plan, texts = self.plan, self.texts
        groups = (
            Group(round=number * plan.tuple_size // len(texts), texts=tuple(texts[item] for item in items))
            for number, items in tuples
        )
        return aclosing(
            self.run.engine.map(partial(run_tuple, protocol, plan.panel, plan.bias), groups, stage=stage)
        )
