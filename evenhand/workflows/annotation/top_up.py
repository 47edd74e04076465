"""The tuples of an edited run: the kept ones first, then new ones for texts that are short of them."""

import asyncio
import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling import Fit, anchored_round
from evenhand.scaling.adaptive import OPENING_ROUNDS, SHARP, can_adapt
from evenhand.scaling.design import avoid_repeats
from evenhand.scaling.shortfall import shortfall_round
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.earlier import round_name
from evenhand.workflows.annotation.kept import Draw, Kept, Tuples
from evenhand.workflows.annotation.trust import reliability

_STEPS_A_ROUND = 4
"""An edit can leave a run just short of its target reliability, so it goes on by parts of a round."""


async def top_up(collector: VoteCollector, kept: Kept) -> None:
    plan, engine = collector.plan, collector.run.engine
    tuples = np.array(kept.items, np.int64).reshape(-1, plan.tuple_size)
    with collector.progress_bar("Reusing", len(tuples)) as bar:
        await collector.compare(tuples, bar, draws=kept.draws, rounds=kept.rounds)
    if kept.is_whole:
        return
    shortfall = _Shortfall(collector, kept)
    while not (collector.store.endings["waiting"] and shortfall.needs_scores()):
        # Recorded, since a retried tuple changes the fit, and a new draw would be paid for again.
        name = round_name(collector.count, engine.run_id)
        choice = engine.transcript.decision(name)
        draw, rows = choice or await engine.decide(name, await asyncio.to_thread(shortfall.next_tuples))
        if not rows:
            return
        with collector.progress_bar("Comparing", len(rows)) as bar:
            await collector.compare(np.array(rows, np.int64), bar, draws=draw)


class _Shortfall:
    """Draws tuples until each text has been shown as often as in a new run, and there are as many tuples."""

    def __init__(self, collector: VoteCollector, kept: Kept) -> None:
        self.collector, self.plan = collector, (plan := collector.plan)
        scale = plan.scorer.scale
        self.scored = scale.is_new if scale else np.ones(len(collector.texts), bool)
        seats = min(plan.tuple_size - 1, plan.new_texts) if scale else plan.tuple_size
        self.quota = plan.tuple_count * seats // plan.new_texts
        if plan.target_reliability is not None:
            self.quota = min(self.quota, max(OPENING_ROUNDS, kept.appearances))
        self.is_new = self._shown() < self.quota / 2

    def needs_scores(self, shown: NDArray[np.int64] | None = None) -> bool:
        """Whether the next round depends on the votes so far."""
        least = (self._shown() if shown is None else shown)[self._open()].min(initial=OPENING_ROUNDS)
        return least >= OPENING_ROUNDS and (self.plan.adaptive or self.plan.target_reliability is not None)

    def next_tuples(self) -> tuple[Draw, Tuples]:
        """Every round that can be drawn without waiting for votes. It is empty when there are enough."""
        plan, shown, sent = self.plan, self._shown(), self.collector.count
        rng, draw, rounds = np.random.default_rng([plan.seed, sent]), Draw.RANDOM, list[Tuples]()
        while (is_open := self._open()).sum() >= (1 if plan.extension else plan.tuple_size):
            is_short, fit = shown[is_open].min() < self.quota, None
            if not is_short and sent >= plan.tuple_count:
                break
            room = len(shown) if is_short else plan.tuple_count - sent
            if self.needs_scores(shown):
                if rounds:
                    break
                fit = plan.scorer.fit(self.collector.store.counted())
                if plan.target_reliability is not None and not is_short:
                    if reliability(self.collector.store, fit) >= plan.target_reliability:
                        break
                    room = min(room, math.ceil(len(shown) / plan.tuple_size / _STEPS_A_ROUND))
                scale = plan.scorer.scale
                if plan.adaptive and (scale.known.spread >= SHARP if scale else can_adapt(fit)):
                    draw = Draw.ADAPTIVE
            tuples = self._round(shown, is_open, rng, fit if draw is Draw.ADAPTIVE else None)[:room]
            if draw is Draw.RANDOM and not plan.extension:
                avoid_repeats(tuples, np.concatenate([*self.collector.sent, *rounds]), len(shown), rng)
            rounds.append(tuples)
            shown, sent = shown + np.bincount(tuples.ravel(), minlength=len(shown)), sent + len(tuples)
            if fit:
                break
        return draw, np.concatenate(rounds) if rounds else np.empty(0, np.int64)

    def _round(
        self, shown: NDArray[np.int64], is_open: NDArray[np.bool_], rng: np.random.Generator, fit: Fit | None
    ) -> Tuples:
        plan = self.plan
        if scale := plan.scorer.scale:
            items = np.flatnonzero(~scale.is_new | (is_open & (shown == shown[is_open].min())))
            known = fit or scale.known
            known = replace(known, strengths=known.strengths[items], errors=known.errors[items])
            return items[anchored_round(known, scale.is_new[items], rng, adapt=fit is not None)]
        items, places = np.flatnonzero(is_open), None
        if fit:
            places = rng.normal(np.nan_to_num(fit.strengths), np.nan_to_num(fit.errors, nan=fit.spread))[
                items
            ]
        # Counts take no account of whom a text met, so new texts must not mostly meet each other.
        size, seats = plan.tuple_size, plan.tuple_size - 1 if plan.method == "mle" else 1
        return items[
            shortfall_round(shown[items], self.is_new[items], rng, size=size, new_seats=seats, places=places)
        ]

    def _open(self) -> NDArray[np.bool_]:
        """The texts that may get new tuples. One that has only been refused is left to the repair rounds."""
        store = self.collector.store
        return self.scored & ((store.answered > 0) | (store.refused < OPENING_ROUNDS))

    def _shown(self) -> NDArray[np.int64]:
        return np.bincount(np.concatenate(self.collector.sent).ravel(), minlength=len(self.scored))
