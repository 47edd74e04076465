"""`--dry-run`: what an annotation would take, from a rehearsal in which no model is called."""

import math
from dataclasses import dataclass
from datetime import timedelta

from evenhand.core.calls import Usage
from evenhand.core.encoding import encode
from evenhand.protocols.engine.budget import unknown_price
from evenhand.workflows.annotation.cut import TUPLES_AN_EXAMPLE, VERDICTS_A_STEP
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.rehearsal import REPLY_TOKENS, rehearse
from evenhand.workflows.annotation.summary import dollars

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


async def estimate_plan(plan: Plan, max_calls: int | None, max_cost: float | None) -> Estimate:
    calls = sent = written = seconds = cost = highest = 0.0
    for model, made in (await rehearse(plan)).items():
        count = sum(times for _, times in made)
        prompts = sum(times * len(encode(call.messages)) / 4 for call, times in made)
        replies = sum(times * min(call.max_tokens, REPLY_TOKENS) for call, times in made)
        caps = sum(times * call.max_tokens for call, times in made)
        calls, sent, written = calls + count, sent + prompts, written + replies
        if model.price is None and max_cost is not None:
            raise unknown_price(model.name)
        cost += model.price.cost(Usage(round(prompts), round(replies))) if model.price else math.nan
        highest += model.price.cost(Usage(round(prompts), round(caps))) if model.price else math.nan
        rpm, tpm = (getattr(model, limit, None) or math.inf for limit in ("rpm", "tpm"))
        # Endpoints work side by side, so the slowest sets the time.
        seconds = max(
            seconds,
            count * _SECONDS_A_CALL / model.concurrency,
            60 * count / rpm,
            60 * (prompts + caps) / tpm,
        )

    # Setting the cut takes the same calls however many tuples there are. They are priced like the rest.
    fixed = _calls_for_the_cut(plan, calls) / calls if calls else 0.0
    caps_and_needs = ((max_calls, calls), (max_cost, cost)) if calls and not plan.is_direct else ()
    shares = [max(cap / need - fixed, 0) for cap, need in caps_and_needs if cap is not None and need]
    calls, sent, written, seconds, cost, highest = (
        total * (1 + fixed) for total in (calls, sent, written, seconds, cost, highest)
    )
    affordable = math.floor(round(100 * plan.tuples_per_item * min(shares), 6)) / 100 if shares else None
    likely, most = (None, None) if math.isnan(cost) else (cost, highest)
    return Estimate(
        plan.tuple_count,
        round(calls),
        round(sent),
        round(written),
        likely,
        most,
        seconds,
        affordable,
        plan.takes_second_opinions,
    )


def _calls_for_the_cut(plan: Plan, calls: float) -> float:
    if plan.cut_method == "verdicts":
        return min(2 * VERDICTS_A_STEP, len(plan.corpus.texts))
    if plan.is_direct:
        return len(plan.examples) * calls / len(plan.corpus.texts)
    return len(plan.examples) * TUPLES_AN_EXAMPLE * calls / plan.tuple_count
