"""A check that the referees have not changed since an earlier run: a few of its tuples are asked again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.panel.referee import Lineup
from evenhand.core.encoding import encode
from evenhand.core.errors import InvalidReply
from evenhand.core.messages import Message
from evenhand.protocols.annotation.registry import recorded_defaults
from evenhand.protocols.engine import Conversation
from evenhand.runs.run import Run
from evenhand.scaling import Judgements, fit_likelihood
from evenhand.scaling.agreement import changed_votes
from evenhand.workflows.annotation.extension import Extension, model_versions
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.summary import Drift

_FALSE_ALARMS = 0.02
"""The share of unchanged panels that set off a warning."""
_HELD_OUT, _MOST_HELD_OUT = 0.15, 2000
"""The earliest votes, which are on random tuples, show how a referee used to vote."""


class Recheck(Message):
    referee: str
    lineup: Lineup


async def check_drift(plan: Plan, pool: Pool, run: Run) -> Drift:
    assert plan.extension is not None
    extension, old = plan.extension, plan.extension.study
    seats = {seat.name: seat for seat in plan.panel.comparers}
    first, names = old.pool.first_votes(), old.pool.referees
    # The first votes are on random tuples.
    shares = [np.flatnonzero(first.referees == number) for number, name in enumerate(names) if name in seats]
    then = first.select([vote for share in shares for vote in share[: plan.rechecks // len(shares)]])
    lineups = (plan.subject.lineup(old.corpus.texts[i] for i in row) for row in then.tuples)
    items = [Recheck(referee=names[n], lineup=each) for n, each in zip(then.referees, lineups, strict=True)]

    async def drift(talk: Conversation, item: Recheck) -> list[int]:
        vote = await talk.ask(seats[item.referee], item.lineup)
        if complaint := item.lineup.check(vote.most, vote.least):
            raise InvalidReply(f"{item.referee} cast an invalid vote: {complaint}")
        return [item.lineup.letters.index(pick) for pick in (vote.most, vote.least)]

    stage = await run.stage("drift", drift, items)
    if stage.stop:
        raise stage.stop
    now = np.full((len(items), 2), -1)
    for outcome in stage.outcomes:
        pool.note_error(outcome)
        if outcome.result:
            now[outcome.index] = then.tuples[outcome.index, outcome.result]
    then, now = then.select(now[:, 0] >= 0), now[now[:, 0] >= 0]
    same = (now[:, 0] == then.best) & (now[:, 1] == then.worst)
    versions = model_versions(run.engine.transcript, run.engine.run_id)
    warnings = list(_changed_votes(extension, then, now))
    warnings += _changed_panel(extension, await plan.settings(), versions)
    return Drift(asked=len(then), same_picks=round(same.mean(), 4) if len(then) else None, warnings=warnings)


def _changed_votes(extension: Extension, then: Judgements, now: NDArray[np.int64]) -> Iterator[str]:
    """Warn of each referee whose old and new votes differ, on a scale that was fitted without either."""
    pool = extension.study.pool
    counted, first = pool.counted(), pool.first_votes()
    earliest = first.tuples[: min(int(_HELD_OUT * len(first)), _MOST_HELD_OUT)]
    held = {frozenset(shown) for shown in then.tuples.tolist() + earliest.tolist()}

    def is_held(votes: Judgements) -> NDArray[np.bool_]:
        return np.array([frozenset(shown) in held for shown in votes.tuples.tolist()])

    strengths = np.nan_to_num(fit_likelihood(counted.select(~is_held(counted))).strengths)
    before, after = first.select(is_held(first)), replace(then, best=now[:, 0], worst=now[:, 1])
    referees, differs = np.unique(then.referees), (after.best != then.best) | (after.worst != then.worst)
    for number in np.unique(then.referees[differs]):
        old, new = (votes.select(votes.referees == number) for votes in (before, after))
        p_value, is_worse = changed_votes(old, new, strengths)
        if p_value < _FALSE_ALARMS / len(referees):
            yield (
                f"{pool.referees[number]} has drifted: its votes now follow the earlier scale "
                f"{'less' if is_worse else 'more'} closely than they did. New scores may not be "
                "comparable; pin the model's version, or score all the texts in one run."
            )


def _changed_panel(
    extension: Extension, now: dict[str, Any], versions: set[tuple[str, str]]
) -> Iterator[str]:
    then = extension.study.run.settings
    old, new = (recorded_defaults(each["protocol"]).counts_like or each["protocol"] for each in (then, now))
    if old != new:
        yield f"The earlier run's protocol was {old}; use the same, so that votes count alike."
    earlier, current = (
        {seat["name"]: encode(seat) for seat in (*settings["referees"], settings["judge"])}
        for settings in (then, now)
    )
    for name in sorted(earlier.keys() | current.keys()):
        before, after = (
            {version for agent, version in each if agent == name} for each in (extension.versions, versions)
        )
        if earlier.get(name) != current.get(name):
            yield f"The seat {name} is not as it was in the earlier run; use the same config."
        elif before and after - before:
            yield f"{name} now answers as {min(after - before)}, and did as {min(before)}."
