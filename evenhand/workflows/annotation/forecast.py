"""`--dry-run`: what an annotation would take, from a rehearsal in which no model is called."""

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from evenhand.core.calls import Usage
from evenhand.core.encoding import encode
from evenhand.core.models import Model
from evenhand.protocols.engine.budget import unknown_price
from evenhand.runs.spending import dollars
from evenhand.workflows.annotation.calibration import TUPLES_AN_EXAMPLE, VERDICTS_A_STEP
from evenhand.workflows.annotation.dry_run import REPLY_TOKENS, Expected, rehearse
from evenhand.workflows.annotation.plan import Plan

_SECONDS_A_CALL = 2.0


@dataclass(frozen=True)
class Estimate:
    """For a whole run from its start. Local models cost nothing and are left out."""

    tuples: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None when a price is unknown."""
    highest_cost: float | None
    """If every reply ran to `max_tokens`, as a reasoning model's can."""
    seconds: float
    affordable_tuples_per_item: float | None
    """What the given caps buy."""
    may_grow: bool
    """The protocol will ask for second opinions if the referees prove noisy."""

    def __str__(self) -> str:
        if not self.calls:
            return f"{self.tuples:,} tuples, with no call to an endpoint and no cost."
        lines = [
            f"Tuples  {self.tuples:,}",
            f"Calls   about {self.calls:,}",
            f"Tokens  about {self.input_tokens:,} in and {self.output_tokens:,} out",
            f"Cost    about {dollars(self.cost)}; {dollars(self.highest_cost)} if all ran to max_tokens"
            if self.cost is not None
            else "Cost    unknown; give each endpoint a price in the config",
            f"Time    about {timedelta(seconds=round(self.seconds))}, if a call takes {_SECONDS_A_CALL:g} s",
        ]
        if self.may_grow:
            lines.append(
                "Noisy referees are asked for second opinions, which can take up to three times this."
            )
        if (affordable := self.affordable_tuples_per_item) is not None:
            lines.append(
                f"The budget buys --tuples-per-item {affordable:g}"
                if affordable
                else "The budget is too small."
            )
        return "\n".join(lines)


class _Load(NamedTuple):
    """Costs are NaN where a price is unknown."""

    calls: float = 0
    sent: float = 0
    written: float = 0
    cost: float = 0
    highest_cost: float = 0
    seconds: float = 0


async def estimate_plan(plan: Plan, max_calls: int | None, max_cost: float | None) -> Estimate:
    expected = await rehearse(plan)
    for model in expected:
        if model.price is None and max_cost is not None:
            raise unknown_price(model.name)
    loads = [_Load(), *(_load(model, calls) for model, calls in expected.items())]
    # Endpoints work side by side, so the slowest sets the time.
    votes = _Load(*map(sum, zip(*loads, strict=True)))._replace(seconds=max(load.seconds for load in loads))

    # Setting the cut takes the same calls however many tuples there are. They are priced like the rest.
    fixed = _calls_for_the_cut(plan, votes.calls) / votes.calls if votes.calls else 0.0
    total = _Load(*(amount * (1 + fixed) for amount in votes))
    caps = () if plan.is_direct else ((max_calls, votes.calls), (max_cost, votes.cost))
    bought = [
        plan.tuples_per_item * max(cap / need - fixed, 0) for cap, need in caps if cap is not None and need
    ]
    priced = not math.isnan(total.cost)
    return Estimate(
        tuples=plan.tuple_count,
        calls=round(total.calls),
        input_tokens=round(total.sent),
        output_tokens=round(total.written),
        cost=total.cost if priced else None,
        highest_cost=total.highest_cost if priced else None,
        seconds=total.seconds,
        affordable_tuples_per_item=math.floor(round(100 * min(bought), 6)) / 100 if bought else None,
        may_grow=plan.takes_second_opinions,
    )


def _load(model: Model, expected: list[Expected]) -> _Load:
    calls = sum(times for _, times in expected)
    sent = sum(times * len(encode(call.messages)) / 4 for call, times in expected)
    written = sum(times * min(call.max_tokens, REPLY_TOKENS) for call, times in expected)
    most = sum(times * call.max_tokens for call, times in expected)
    cost, highest = (
        model.price.cost(Usage(round(sent), round(out))) if model.price else math.nan
        for out in (written, most)
    )
    rpm, tpm = (getattr(model, limit, None) or math.inf for limit in ("rpm", "tpm"))
    seconds = max(calls * _SECONDS_A_CALL / model.concurrency, 60 * calls / rpm, 60 * (sent + most) / tpm)
    return _Load(calls, sent, written, cost, highest, seconds)


def _calls_for_the_cut(plan: Plan, calls: float) -> float:
    if plan.extension:
        return plan.rechecks
    if plan.cut_method == "verdicts":
        return min(2 * VERDICTS_A_STEP, len(plan.corpus.texts))
    if plan.is_direct:
        return len(plan.examples) * calls / len(plan.corpus.texts)
    return len(plan.examples) * TUPLES_AN_EXAMPLE * calls / plan.tuple_count
