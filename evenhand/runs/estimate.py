"""The calls, tokens, cost and time that a dry run expects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple, Self

from evenhand.core.calls import Call, Usage
from evenhand.core.encoding import encode
from evenhand.core.models import Model
from evenhand.protocols.engine.budget import unknown_price
from evenhand.runs.spending import dollars

REPLY_TOKENS = 60
TOOL_ROUNDS = 3
TOOL_RESULT_TOKENS = 250
_SECONDS_A_CALL = 2.0
_TOOLS_NOTE = (
    f"An agent with tools is taken to use {TOOL_ROUNDS} rounds of them, with results of {TOOL_RESULT_TOKENS} "
    "tokens. The higher cost allows for every round, each with one result of the greatest length."
)


class Expected(NamedTuple):
    """A simulated call, how many of the run's calls it stands for, and the tokens in its reply."""

    call: Call
    times: float
    written: float
    results: float = 0
    """The tokens of tools' results that are sent with it."""
    most_results: float = 0
    is_likely: bool = True
    """Otherwise it counts towards the highest cost alone."""

    @property
    def sent(self) -> float:
        """Its own tokens, without tools' results."""
        return len(encode([self.call.messages, self.call.schema, *self.call.tools])) / 4


class Load(NamedTuple):
    """The work that a run gives to endpoints. Costs are NaN where a price is unknown."""

    calls: float = 0
    sent: float = 0
    written: float = 0
    cost: float = 0
    highest_cost: float = 0
    seconds: float = 0
    calls_with_tools: float = 0
    calls_in_batches: float = 0

    @classmethod
    def of(cls, model: Model, expected: Sequence[Expected], max_cost: float | None) -> "Load":
        """The load on one model."""
        if model.price is None and max_cost is not None:
            raise unknown_price(model.name)
        likely = [each for each in expected if each.is_likely]
        calls = sum(each.times for each in likely)
        sent = sum(each.times * (each.sent + each.results) for each in likely)
        written = sum(each.times * min(each.call.max_tokens, each.written) for each in likely)
        reserved = sum(each.times * each.call.max_tokens for each in likely)
        most_sent = sum(each.times * (each.sent + each.most_results) for each in expected)
        most_written = sum(each.times * each.call.highest_usage().output for each in expected)
        cost, highest = (
            model.price.cost(Usage(round(tokens_in), round(tokens_out))) if model.price else math.nan
            for tokens_in, tokens_out in ((sent, written), (most_sent, most_written))
        )
        rpm, tpm = (getattr(model, limit, None) or math.inf for limit in ("rpm", "tpm"))
        seconds = max(
            calls * _SECONDS_A_CALL / model.concurrency, 60 * calls / rpm, 60 * (sent + reserved) / tpm
        )
        with_tools = sum(each.times for each in likely if each.call.tools)
        return cls(calls, sent, written, cost, highest, seconds, with_tools, calls if model.batch else 0)

    def times(self, factor: float) -> "Load":
        return Load(*(amount * factor for amount in self))

    @classmethod
    def together(cls, loads: Sequence["Load"]) -> "Load":
        """The sum of several models' loads. They work side by side, so the slowest sets the time."""
        total = cls(*map(sum, zip(*loads, strict=True)))
        return total._replace(seconds=max((load.seconds for load in loads), default=0))


@dataclass(frozen=True)
class Estimate:
    """What a whole run would take. Local models cost nothing and are left out."""

    tuples: int
    """0 for a workflow that compares none."""
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None when a price is unknown."""
    highest_cost: float | None
    """If every reply ran to `max_tokens`, as a reasoning model's can."""
    seconds: float
    affordable_tuples_per_item: float | None = None
    """What the given caps buy."""
    may_grow: bool = False
    """The protocol will ask for second opinions if the referees prove noisy."""
    notes: tuple[str, ...] = ()
    """What was assumed about a model's answers, and how far they can move the figures."""
    calls_in_batches: int = 0
    """`seconds` leaves out the wait for these, which is the provider's to decide."""

    @classmethod
    def of(cls, load: Load, tuples: int = 0, affordable: float | None = None, may_grow: bool = False) -> Self:
        """:meta private:"""
        cost, highest = (None, None) if math.isnan(load.cost) else (load.cost, load.highest_cost)
        calls, sent, written = map(round, load[:3])
        notes = (_TOOLS_NOTE,) if load.calls_with_tools else ()
        estimate = cls(tuples, calls, sent, written, cost, highest, load.seconds, affordable, may_grow, notes)
        return replace(estimate, calls_in_batches=round(load.calls_in_batches))

    @classmethod
    def total(cls, steps: Sequence["Estimate"], *notes: str, times: float = 1) -> Self:
        """The sum of steps that run one after another, `times` over.

        :meta private:
        """
        load = Load(*map(sum, zip(*(step._load() for step in steps), strict=True))).times(times)
        whole = cls.of(load, sum(step.tuples for step in steps), None, any(step.may_grow for step in steps))
        earlier = (note for step in steps if step.calls for note in step.notes)
        return replace(whole, notes=tuple(dict.fromkeys([*earlier, *notes])))

    def _load(self) -> Load:
        cost, highest = (math.nan if each is None else each for each in (self.cost, self.highest_cost))
        load = Load(self.calls, self.input_tokens, self.output_tokens, cost, highest, self.seconds)
        return load._replace(calls_in_batches=self.calls_in_batches)

    def __str__(self) -> str:
        if not self.calls:
            work = f"{self.tuples:,} tuples" if self.tuples else "A run"
            return f"{work}, with no call to an endpoint and no cost."
        time = f"about {timedelta(seconds=round(self.seconds))}, if a call takes {_SECONDS_A_CALL:g} s"
        lines = [
            *([f"Tuples  {self.tuples:,}"] if self.tuples else []),
            f"Calls   about {self.calls:,}",
            f"Tokens  about {self.input_tokens:,} in and {self.output_tokens:,} out",
            f"Cost    about {dollars(self.cost)}; {dollars(self.highest_cost)} if all ran to max_tokens"
            if self.cost is not None
            else "Cost    unknown; give each endpoint a price in the config",
            f"Time    {'up to a day for each round of batches' if self.calls_in_batches else time}",
            *self.notes,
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
