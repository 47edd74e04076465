"""Choosing what to ask next, from what the pool holds and what is still uncertain."""

import math
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtr

from evenhand.protocols.annotation.tuples import Draw
from evenhand.scaling import Fit, Ints
from evenhand.scaling.selection import (
    OPENING_ROUNDS,
    SHARP,
    along_the_scale,
    can_adapt,
    most_telling,
    near_the_cut,
)
from evenhand.scaling.top_up import Group, one_round, top_up
from evenhand.workflows.annotation.plan import TUPLES_AN_EXAMPLE, Plan
from evenhand.workflows.annotation.pool import Ask, Pool, Round
from evenhand.workflows.annotation.reuse import Kept
from evenhand.workflows.annotation.screen import MOST_ASKED, check_screen, random_sample

_GOOD_ENOUGH, _HOPELESS, _LEAST_GAIN = 0.85, 0.3, 0.002
"""Second votes are asked for between these reliabilities, for as long as a round gains this much."""
_MOST_REPAIRS, _STRIKES = 4, 2
"""A text that is turned down twice among texts that are known to pass is itself the cause."""
_WORTH_ASKING = 0.15
"""The least chance that the panel overturns the screen on a text, for the panel to be asked."""


class Chooser:
    """Chooses an annotation's rounds. A new run is one that has kept nothing."""

    def __init__(self, plan: Plan, pool: Pool, kept: Kept) -> None:
        self.plan, self.pool, self.kept = plan, pool, kept

    def opening_rounds(self) -> Iterator[Round]:
        """What needs no choice: the readings, and all that is kept from an earlier run."""
        plan, kept, nothing = self.plan, self.kept, np.empty(0, np.int64)
        rates_all = plan.is_direct and not plan.screen
        outside = np.arange(self.pool.n_items, len(plan.texts))
        for ask, rows in (
            (Ask.READINGS, plan.amounts.scored if plan.readers and not rates_all else nothing),
            (Ask.RATINGS, plan.amounts.scored if rates_all else kept.rated),
            (Ask.VOTES, kept.tuples),
            (Ask.SECOND_VOTES, kept.reviewed),
            (Ask.VERDICTS, kept.verdicts),
            (Ask.EXAMPLES, kept.examples if plan.compares_examples else outside),
        ):
            if len(rows):
                yield Round(ask, rows.reshape(len(rows), -1))

    def next_round(self) -> Round | None:
        """None when there is enough, or when answers that the choice depends on are still awaited."""
        pool = self.pool
        if pool.rounds and pool.endings["waiting"]:
            return None
        steps: dict[Ask, Callable[[], Ints | Round | None]] = {
            Ask.RATINGS: self._ratings,
            Ask.VOTES: self._votes,
            Ask.REPAIRS: self._repairs,
            Ask.VERDICTS: self._verdicts,
            Ask.EXAMPLES: self._examples,
            Ask.SECOND_VOTES: self._second_votes,  # After the cut, since they may use up the budget.
        }
        for ask, step in steps.items():
            # The run moves on from verdicts that fail, so it comes back to them once they are retried.
            is_past = bool(pool.rounds) and ask < pool.rounds[-1].ask and ask is not Ask.VERDICTS
            is_kept = self.kept.is_whole and ask not in (Ask.VERDICTS, Ask.EXAMPLES)
            if is_past or is_kept or self.plan.is_direct != (ask is Ask.RATINGS):
                continue
            chosen = step()
            if isinstance(chosen, Round):
                return chosen
            if chosen is not None and len(chosen):
                return Round(ask, chosen.reshape(len(chosen), -1))
        return None

    def _ratings(self) -> Ints | None:
        """Under `direct` with a screen: a random sample, and then the texts that the panel may overturn."""
        plan, pool = self.plan, self.pool
        if not plan.screen:
            return None
        is_unasked, sample = ~pool.is_asked, random_sample(plan, pool)
        if is_unasked[sample].any():
            return np.extract(is_unasked[sample], sample)
        fit, screening = plan.scorer.model(pool), check_screen(plan, pool)
        if fit.cut is None or (screening and screening.is_poor):
            return np.flatnonzero(is_unasked)
        noise = np.hypot(np.nan_to_num(fit.errors), fit.verdict_noise.mean())
        overturned = np.nan_to_num(ndtr(-abs(fit.strengths - fit.cut.value) / noise), nan=1.0) * is_unasked
        room = min(int(MOST_ASKED * pool.n_items) - np.count_nonzero(~is_unasked), pool.n_items // 5 + 1)
        worthwhile = np.count_nonzero(overturned >= _WORTH_ASKING)
        return np.argsort(-overturned, kind="stable")[: max(min(room, worthwhile), 0)]

    def _votes(self) -> Ints | None:
        plan, kept = self.plan, self.kept
        screening = check_screen(plan, self.pool)
        is_checked = len(self._sent(Draw.CHECK)) >= plan.amounts.checks
        if plan.screen and not (is_checked and screening and screening.is_poor):
            return self._screened_votes()
        if plan.design is not None:
            left = max(plan.amounts.unscreened - len(self._sent()), 0)
            return self._rows(self._unsent()[:left], Draw.RANDOM)
        groups, target = plan.amounts.groups, plan.options.target_reliability
        if target is not None and kept.is_small_edit:  # The earlier run's choice of how far to go stands.
            groups, target = [groups[0]._replace(count=kept.tuple_count)], None
        if not plan.adaptive and target is None:
            return self._top_up(groups, math.inf)
        opening = self._top_up(groups, OPENING_ROUNDS)
        if len(opening):
            return opening
        fit, scale = plan.scorer.fit(self.pool), plan.scorer.scale
        if target is not None and fit.reliability >= target:
            return None
        adapts = plan.adaptive and (scale.known.spread >= SHARP if scale else can_adapt(fit))
        return self._top_up(groups, None, fit if adapts else None)

    def _top_up(self, groups: list[Group], level: float | None, fit: Fit | None = None) -> Ints:
        pool, scale = self.pool, self.plan.scorer.scale
        # A text that has only been refused is left to the repairs.
        is_open = (pool.answered > 0) | (pool.refused < OPENING_ROUNDS)
        tuples = top_up(
            groups,
            self._sent(),
            self.kept.tuples[:, 2:],
            is_open,
            level=level,
            fit=fit,
            anchored=scale and scale.known,
            for_counting=self.plan.method == "count",
        )
        return self._rows(tuples, Draw.CHOSEN if fit else Draw.RANDOM)

    def _screened_votes(self) -> Ints | None:
        """Random tuples, by which the screen is checked, and then those that would tell most."""
        plan, rng = self.plan, self._rng()
        unchecked = plan.amounts.checks - len(self._sent(Draw.CHECK))
        left = plan.amounts.tuples - len(self._sent())
        if max(unchecked, left) <= 0:
            return None
        fit = None if unchecked > 0 else plan.scorer.fit(self.pool)
        groups = plan.amounts.groups
        candidates = one_round(groups, plan.tuple_size, rng, fit) if plan.design is None else self._unsent()
        if fit is None:
            return self._rows(rng.permutation(candidates)[:unchecked], Draw.CHECK)
        return self._rows(most_telling(fit, candidates, min(left, self.pool.n_items // 10 + 1)), Draw.CHOSEN)

    def _repairs(self) -> Ints | None:
        """A text that has had no answer, or most of its tuples refused, is put among texts that passed."""
        plan, pool, rng = self.plan, self.pool, self._rng()
        if plan.design is not None:
            return None
        tries = np.bincount(self._sent(Draw.REPAIR)[:, 0], minlength=pool.n_items)
        suspect = (pool.answered == 0) & (pool.refused + pool.failed > 0) & (tries < _STRIKES)
        short = (pool.answered > 0) & (pool.answered < pool.refused) & (tries < _MOST_REPAIRS)
        tuples = []
        for group in plan.amounts.groups:
            passed = group.items[pool.answered[group.items] > 0]
            for item in group.items[(suspect | short)[group.items]] if len(passed) >= pool.tuple_size else ():
                mates = rng.choice(passed, pool.tuple_size, replace=False)
                tuples.append([item, *mates[mates != item][: pool.tuple_size - 1]])
        return self._rows(np.array(tuples, np.int64), Draw.REPAIR)

    def _verdicts(self) -> Ints | None:
        """A third at even steps along the scale, and the rest in two rounds around the cut so far."""
        plan, pool = self.plan, self.pool
        wanted, asked = self.kept.verdict_count or plan.amounts.verdicts, int(pool.asked_for_verdict.sum())
        if plan.cut_method != "verdicts" or asked >= wanted or not pool.endings["scored"]:
            return None
        fit, step = plan.scorer.model(pool), min(math.ceil(wanted / 3), wanted - asked)
        items = np.flatnonzero(~np.isnan(fit.strengths) & (pool.asked_for_verdict == 0))
        if len(items) > wanted - asked:
            if fit.cut:
                items = near_the_cut(fit, fit.cut, items, step, self._rng())
            elif asked:  # The referees give no verdicts.
                return None
            else:
                items = along_the_scale(fit, items, step)
        return np.column_stack([items, (asked + np.arange(len(items))) % len(plan.panel.chat_referees)])

    def _examples(self) -> Ints | None:
        """Tuples that each put one labelled text among texts of the corpus."""
        plan, pool, rng = self.plan, self.pool, self._rng()
        mates = np.flatnonzero(pool.answered)
        if not (plan.compares_examples and pool.examples) or len(mates) < pool.tuple_size:
            return None
        shown = np.bincount(pool.examples.sent[:, 2], minlength=len(plan.texts))
        tuples = [
            [example, *rng.choice(mates, pool.tuple_size - 1, replace=False)]
            for example in range(pool.n_items, len(plan.texts))
            for _ in range(TUPLES_AN_EXAMPLE - shown[example])
        ]
        return self._rows(np.array(tuples, np.int64), Draw.RANDOM)

    def _second_votes(self) -> Ints | Round | None:
        """Go back over the tuples a round at a time, for as long as it is needed and it helps."""
        plan, pool, kept = self.plan, self.pool, self.kept
        screening = check_screen(plan, pool)
        if plan.second_opinion is None or (screening and not screening.is_poor):
            return None
        done = [round for round in pool.rounds if round.ask is Ask.SECOND_VOTES]
        reviewed = np.concatenate([kept.reviewed, *(round.rows[:, 0] for round in done)])
        waiting = np.setdiff1d(np.flatnonzero(pool.sent[:, 1] != Draw.REPAIR), reviewed)
        if kept.is_small_edit:  # New tuples get second votes as often as the kept ones did.
            new = waiting[waiting >= len(kept.tuples)]
            return None if done else new[: round(len(new) * len(kept.reviewed) / max(len(kept.tuples), 1))]
        reliability, before = plan.scorer.fit(pool).reliability, done[-1].reliability if done else 0.0
        is_needed = reliability < (plan.options.target_reliability or _GOOD_ENOUGH)
        if not (len(waiting) and is_needed and reliability >= max(_HOPELESS, before + _LEAST_GAIN)):
            return None
        return Round(
            Ask.SECOND_VOTES, waiting[: math.ceil(pool.n_items / pool.tuple_size), None], reliability
        )

    def _sent(self, draw: Draw | None = None) -> Ints:
        """The tuples that were drawn in one way or, by default, all but the repairs."""
        draws = self.pool.sent[:, 1]
        return self.pool.sent[draws != Draw.REPAIR if draw is None else draws == draw, 2:]

    def _unsent(self) -> Ints:
        """Those of the user's own tuples that have not gone out, in the user's order."""
        assert self.plan.design is not None
        sent, unsent = Counter(map(tuple, self._sent().tolist())), []
        for items in map(tuple, self.plan.design.tolist()):
            sent[items] -= 1
            unsent.append(sent[items] < 0)
        return self.plan.design[unsent]

    def _rows(self, tuples: Ints, draw: Draw) -> Ints:
        """Tuples with their rounds. A new one must not be taken for a kept one that has the same texts."""
        pool, kept = self.pool, self.kept.tuples
        numbers = len(pool.sent) - len(kept) + np.arange(len(tuples))
        rounds = kept[:, 0].max(initial=-1) + 1 + numbers * pool.tuple_size // pool.n_items
        return np.column_stack([rounds, np.full(len(tuples), draw), tuples.reshape(-1, pool.tuple_size)])

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.plan.seed, len(self.pool.rounds)])
