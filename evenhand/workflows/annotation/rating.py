"""Putting a plan's tuples before its panel."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.reader import Passage, Reading
from evenhand.protocols.engine import Conversation, Engine
from evenhand.protocols.sitting import Group, sit
from evenhand.scaling import design_tuples
from evenhand.workflows.annotation.ledger import Ledger
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.repair import repair_rounds
from evenhand.workflows.progress import meter

_ROWS_PER_NOTE = 1000


class Rating:
    """Fills a ledger, which holds whatever is in if the run is cut short."""

    def __init__(self, plan: Plan, engine: Engine, *, progress: bool) -> None:
        self.ledger = Ledger(len(plan.corpus.texts), plan.tuple_size)
        self._plan = plan
        self._engine = engine
        self._progress = progress
        self._dealt = 0

    async def run(self) -> None:
        plan = self._plan
        table = plan.corpus.table
        await self._engine.note("columns", table.columns)
        await self._note_rows("rows", table.rows)
        if plan.panel.readers:
            await self._read()
        await self._compare(
            design_tuples(len(plan.corpus.texts), plan.tuple_count, size=plan.tuple_size, seed=plan.seed)
        )
        for tuples in repair_rounds(self.ledger, plan.seed):
            await self._compare(tuples, "Making up")

    async def _read(self) -> None:
        """Readers go through the texts first, in full batches. Their votes then come from the record."""
        plan = self._plan
        readers = [referee.reader for referee in plan.panel.readers]

        async def read(talk: Conversation, text: str) -> list[Reading]:
            return await talk.ask_all(readers, Passage(bias=plan.bias, text=text))

        with meter("Reading", len(plan.corpus.texts), shown=self._progress) as bar:
            async for outcome in self._engine.map(read, plan.corpus.texts):
                bar.count(failed=outcome.status != "done")

    async def _compare(self, tuples: NDArray[np.int64], label: str = "Comparing") -> None:
        plan, texts = self._plan, self._plan.corpus.texts
        first, self._dealt = self._dealt, self._dealt + len(tuples)
        await self._note_rows("tuples", tuples, first)
        groups = (
            Group(round=number * plan.tuple_size // len(texts), texts=tuple(texts[item] for item in items))
            for number, items in enumerate(tuples, first)
        )
        protocol = partial(sit, plan.protocol, plan.panel, plan.bias)
        with meter(label, len(tuples), shown=self._progress) as bar:
            async with aclosing(self._engine.map(protocol, groups, stage="compare")) as outcomes:
                async for outcome in outcomes:
                    self.ledger.enter(first + outcome.index, tuples[outcome.index].tolist(), outcome)
                    bar.count(failed=outcome.status != "done")

    async def _note_rows(self, kind: str, rows: Sequence[object] | NDArray[np.int64], first: int = 0) -> None:
        for start in range(0, len(rows), _ROWS_PER_NOTE):
            await self._engine.note(
                kind, {"start": first + start, kind: rows[start : start + _ROWS_PER_NOTE]}
            )
