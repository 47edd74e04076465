"""Calls, tokens and cost, in words."""

from collections.abc import Iterable, Iterator, Sequence

from evenhand.core.text import counted
from evenhand.transcript import Spending


def spending_lines(spending: Sequence[Spending]) -> Iterator[str]:
    if spending:
        yield "Calls in this folder so far:"
    for line in spending:
        tokens = f"{line.usage.input:,} tokens in and {line.usage.output:,} out"
        tokens += " (in part estimated)" if line.usage.estimated else ""
        price = f"cost {dollars(line.cost)}" if line.metered else "free"
        yield f"  {line.agent} on {line.model}: {counted(line.calls, 'call')}, {tokens}, {price}"
    if costs := [line.cost for line in spending if line.metered]:
        yield f"Total cost: {dollars(total_cost(costs))}."


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum of some costs, or None if any is unknown."""
    return None if None in (costs := list(costs)) else sum(filter(None, costs))


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"
