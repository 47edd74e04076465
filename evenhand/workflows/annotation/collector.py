"""Sending texts and tuples to the panel, and storing the votes that come back."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import AbstractContextManager, aclosing
from functools import partial

import numpy as np

from evenhand.agents.panel.judge import Ruling
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.tuples import Group, Verdict, run_tuple
from evenhand.protocols.engine import Conversation, Outcome
from evenhand.runs.progress import ProgressBar, progress_bar
from evenhand.runs.recorded import note_rows
from evenhand.runs.run import Run
from evenhand.workflows.annotation.kept import Draw, Kept, Spares, Tuples
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.store import VoteStore


class VoteCollector:
    """Collects the panel's votes on a list of texts. If the run stops, its store has the votes so far."""

    def __init__(self, plan: Plan, run: Run, texts: Sequence[str], kept: Kept | None = None) -> None:
        self.plan = plan
        self.run = run
        self.texts = texts
        self.store = VoteStore(len(texts), plan.tuple_size)
        self.sent: list[Tuples] = []
        self.kept = kept
        self.spares = Spares()
        for round, *items in kept.spares if kept else ():
            self.spares.add(round, items)
        self._rounds: list[int] = []
        # A new tuple must not be taken for a kept one that happens to hold the same texts.
        self._first_round = 1 + max([*kept.rounds, *(row[0] for row in kept.spares), -1]) if kept else 0

    @property
    def count(self) -> int:
        """How many tuples have been sent."""
        return len(self._rounds)

    def progress_bar(self, label: str, total: int) -> AbstractContextManager[ProgressBar]:
        return progress_bar(label, total, shown=self.run.progress)

    async def score_alone(
        self, items: Sequence[int], panel: Panel, bar: ProgressBar, stage: str, *, tally: bool = True
    ) -> None:
        """Have a panel score each of these texts by itself. `tally` counts how the conversations end."""
        passages = (Passage(bias=self.plan.bias, text=self.texts[item]) for item in items)
        rate = self.plan.protocol if self.plan.is_direct else direct

        async def protocol(talk: Conversation, item: Passage) -> dict[str, float]:
            return await rate(talk, self.plan.subject.passage(item.text), panel=panel)

        async with aclosing(self.run.engine.map(protocol, passages, stage=stage)) as outcomes:
            async for outcome in outcomes:
                self.store.enter_solo(items[outcome.index], outcome)
                if tally:
                    self.store.end([items[outcome.index]], outcome)
                bar.count(failed=outcome.status != "done")

    async def compare(
        self,
        tuples: Tuples,
        bar: ProgressBar,
        stage: str = "compare",
        *,
        draws: int | Sequence[int] = Draw.RANDOM,
        rounds: Sequence[int] | None = None,
    ) -> None:
        """Send further tuples to the panel. `draws` says how they were chosen; kept ones have `rounds`."""
        first, drawn = self.count, np.broadcast_to(draws, len(tuples))
        numbers = range(first, first + len(tuples))
        if rounds is None:
            rounds = [self._first_round + n * self.plan.tuple_size // len(self.texts) for n in numbers]
            if self.kept:
                rounds = list(map(self.spares.round_of, tuples.tolist(), rounds))
        self.sent.append(tuples)
        self._rounds += rounds
        edges = np.flatnonzero(np.diff(drawn == Draw.ADAPTIVE, prepend=False, append=False)) + first
        self.store.adaptive += [range(*span) for span in edges.reshape(-1, 2)]
        if self.kept:  # Otherwise rounds and draws follow from the tuples' numbers.
            rows = np.column_stack([rounds, drawn, tuples])
            await note_rows(self.run.engine, "draws", rows, first=first, stage=stage)
        await note_rows(self.run.engine, "tuples", tuples, first=first, stage=stage)
        protocol = _suspecting(self.plan.protocol) if (drawn == Draw.REPAIR).all() else self.plan.protocol
        async with self._run_tuples(protocol, enumerate(tuples, first), stage) as outcomes:
            async for outcome in outcomes:
                self.store.enter(first + outcome.index, tuples[outcome.index].tolist(), outcome)
                bar.count(failed=outcome.status != "done")

    async def review(self, numbers: list[int], protocol: AnnotationProtocol, bar: ProgressBar) -> None:
        """Take earlier tuples through a longer protocol. The calls made so far are recalled."""
        tuples = np.concatenate(self.sent)[numbers]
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
            Group(round=self._rounds[number], texts=tuple(texts[item] for item in items))
            for number, items in tuples
        )
        return aclosing(
            self.run.engine.map(partial(run_tuple, protocol, plan.panel, plan.subject), groups, stage=stage)
        )


def _suspecting(protocol: AnnotationProtocol) -> AnnotationProtocol:
    """The protocol, for tuples that hold a text whose earlier tuples failed and so may fail again."""

    async def suspecting(talk: Conversation, lineup: Lineup, panel: Panel) -> Sequence[Vote | Ruling]:
        talk.suspect_item()
        return await protocol(talk, lineup, panel)

    return suspecting
