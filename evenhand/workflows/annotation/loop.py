"""The annotation's one loop: choose a round from what the pool holds, ask the panel, and go round again."""

import asyncio
from contextlib import aclosing
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from evenhand.agents.panel.passage import Passage
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.tuples import Group, run_tuple
from evenhand.protocols.engine import Conversation, Outcome
from evenhand.runs.progress import progress_bar
from evenhand.runs.run import Run
from evenhand.scaling import Ints
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.pool import Ask, Pool, Round
from evenhand.workflows.annotation.reuse import Kept
from evenhand.workflows.annotation.rounds import Chooser

_STAGES = {
    Ask.READINGS: ("read", "Reading"),
    Ask.RATINGS: ("rate", "Rating"),
    Ask.VOTES: ("compare", "Comparing"),
    Ask.REPAIRS: ("compare", "Making up"),
    Ask.VERDICTS: ("cut", "Setting cut"),
    Ask.EXAMPLES: ("cut", "Setting cut"),
    Ask.SECOND_VOTES: ("review", "Second votes"),
}
"""Each kind of round's stage in the transcript, and its label on the screen."""


async def fill_pool(plan: Plan, pool: Pool, kept: Kept, run: Run) -> None:
    """Collect observations until the plan is met. If the run stops, the pool has those so far."""
    chooser = Chooser(plan, pool, kept)
    for opening in chooser.opening_rounds():
        await _collect(plan, pool, opening, run)
    for number in count():
        # A round is recorded, since a retried call changes the fit, and another choice would be paid for.
        name = f"round {number} of {run.engine.run_id}"
        recorded = run.engine.transcript.decision(name)
        if recorded is None:
            chosen = await asyncio.to_thread(chooser.next_round)
            if chosen is None:
                return
            recorded = await run.engine.decide(name, list(chosen))
        ask, rows, reliability = recorded
        pool.rounds.append(Round(Ask(ask), np.array(rows, np.int64), reliability))
        await _collect(plan, pool, pool.rounds[-1], run)


async def _collect(plan: Plan, pool: Pool, round: Round, run: Run) -> None:
    (ask, rows, _), (stage, label) = round, _STAGES[round.ask]
    target = pool.examples if ask is Ask.EXAMPLES and pool.examples else pool
    first, are_tuples = len(target.sent), rows.shape[1] > 2 or ask is Ask.SECOND_VOTES
    numbers = rows[:, 0].tolist() if ask is Ask.SECOND_VOTES else range(first, first + len(rows))
    if ask is Ask.SECOND_VOTES:
        rows = pool.sent[numbers]
    elif are_tuples:
        target.sent = np.concatenate([target.sent, rows])
    elif ask is Ask.VERDICTS:
        pool.asked_for_verdict[rows[:, 0]] = 1

    def enter(outcome: Outcome[Any, Any]) -> None:
        number, row = numbers[outcome.index], rows[outcome.index].tolist()
        if not are_tuples:
            target.enter_solo(row[0], outcome, for_cut=ask is Ask.VERDICTS)
        elif ask is not Ask.SECOND_VOTES:
            target.enter(number, row[1], row[2:], outcome)
        elif outcome.result:
            pool.revise(number, row[1], row[2:], outcome.result, outcome.seq)
        is_counted = ask in (Ask.VOTES, Ask.REPAIRS)  # Of the other kinds, only those that wait are.
        if ask is Ask.RATINGS or (outcome.status == "waiting" and not is_counted):
            pool.end(row, outcome)
        elif not is_counted:
            pool.note_error(outcome)

    protocol, items = (_in_tuples if are_tuples else _one_by_one)(plan, ask, rows)
    with progress_bar(label, len(rows), shown=run.progress) as bar:
        async with aclosing(run.engine.map(protocol, items, stage=stage)) as outcomes:
            async for outcome in outcomes:
                enter(outcome)
                bar.count(failed=outcome.status != "done")


def _in_tuples(plan: Plan, ask: Ask, rows: Ints) -> tuple[Any, Any]:
    """The protocol and the items for a round of tuples. Second votes recall the calls of the first."""
    protocol = plan.second_opinion if ask is Ask.SECOND_VOTES and plan.second_opinion else plan.protocol
    groups = (
        Group(round=round, draw=draw, texts=tuple(plan.texts[item] for item in items))
        for round, draw, *items in map(np.ndarray.tolist, rows)
    )
    return partial(run_tuple, protocol, plan.panel, plan.subject), groups


def _one_by_one(plan: Plan, ask: Ask, rows: Ints) -> tuple[Any, Any]:
    """The protocol and the items for a round in which each text is shown alone."""
    texts = [plan.texts[item] for item in rows[:, 0]]
    if ask is Ask.VERDICTS:
        alone = [Panel([referee]) for referee in plan.panel.chat_referees]
        panels = dict(zip(texts, (alone[number] for number in rows[:, 1]), strict=True))
    else:
        comparers = plan.panel.comparers if ask is Ask.EXAMPLES else []
        panels = dict.fromkeys(
            texts, plan.panel if ask is Ask.RATINGS else Panel([*comparers, *plan.readers])
        )
    rate = plan.protocol if plan.is_direct and ask is not Ask.READINGS else direct

    async def protocol(talk: Conversation, item: Passage) -> dict[str, float]:
        return await rate(talk, plan.subject.passage(item.text), panel=panels[item.text])

    return protocol, (Passage(bias=plan.bias, text=text) for text in texts)
