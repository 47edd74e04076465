"""Puts texts and tuples before the panel, by way of the engine."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import AbstractContextManager, aclosing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.panel.reader import Passage
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.tuples import Group, Verdict, run_tuple
from evenhand.protocols.engine import Engine, Outcome
from evenhand.runs.inputs import note_rows
from evenhand.runs.progress import ProgressBar, progress_bar
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.store import VoteStore

Tuples = NDArray[np.int64]


class VoteCollector:
    """Keeps a store for a list of texts. It holds whatever is in if the run is cut short."""

    def __init__(self, plan: Plan, engine: Engine, texts: Sequence[str], *, progress: bool) -> None:
        self.plan = plan
        self.engine = engine
        self.texts = texts
        self.progress = progress
        self.store = VoteStore(len(texts), plan.tuple_size)
        self.dealt: list[Tuples] = []

    @property
    def count(self) -> int:
        """How many tuples have been dealt."""
        return sum(map(len, self.dealt))

    def progress_bar(self, label: str, total: int) -> AbstractContextManager[ProgressBar]:
        return progress_bar(label, total, shown=self.progress)

    async def score_alone(
        self, items: Sequence[int], panel: Panel, bar: ProgressBar, stage: str, *, tally: bool = True
    ) -> None:
        """Have a panel score each of these texts by itself. `tally` counts how the conversations end."""
        passages = (Passage(bias=self.plan.bias, text=self.texts[item]) for item in items)
        async with aclosing(self.engine.map(partial(direct, panel=panel), passages, stage=stage)) as outcomes:
            async for outcome in outcomes:
                self.store.enter_solo(items[outcome.index], outcome)
                if tally:
                    self.store.end([items[outcome.index]], outcome)
                bar.count(failed=outcome.status != "done")

    async def compare(self, tuples: Tuples, bar: ProgressBar, stage: str = "compare") -> None:
        """Deal new tuples."""
        first = self.count
        self.dealt.append(tuples)
        await note_rows(self.engine, "tuples", tuples, first=first, stage=stage)
        async with self._run_tuples(self.plan.tuple_protocol, enumerate(tuples, first), stage) as outcomes:
            async for outcome in outcomes:
                self.store.enter(first + outcome.index, tuples[outcome.index].tolist(), outcome)
                bar.count(failed=outcome.status != "done")

    async def review(self, numbers: range, protocol: AnnotationProtocol, bar: ProgressBar) -> None:
        """Take earlier tuples through a longer protocol. The calls made so far are recalled."""
        tuples = np.concatenate(self.dealt)[numbers]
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
            self.engine.map(partial(run_tuple, protocol, plan.panel, plan.bias), groups, stage=stage)
        )
