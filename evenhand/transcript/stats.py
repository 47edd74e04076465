"""Running totals of calls, for each agent and model."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.core.text import well_formed

_SUMS = (
    "calls",
    "input_tokens",
    "output_tokens",
    "cost",
    "unpriced",
    "seconds",
    "retries",
    "failures",
    "refusals",
)
TOTALS = f"(agent, model, slowest, {', '.join(_SUMS)}, PRIMARY KEY (agent, model))"
_ADD = f"""
INSERT INTO totals VALUES (?, ?, ?{", ?" * len(_SUMS)})
ON CONFLICT (agent, model) DO UPDATE SET slowest = max(slowest, excluded.slowest),
    {", ".join(f"{name} = {name} + excluded.{name}" for name in _SUMS)}
"""


@dataclass(frozen=True)
class Stats:
    agent: str
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None when a price is unknown."""
    mean_latency: float | None
    """Seconds, over the calls that were answered."""
    max_latency: float
    retries: int
    """Tries beyond each call's first."""
    failures: int
    refusals: int


def add_call(db: sqlite3.Connection, call: Mapping[str, Any]) -> None:
    if (status := call["status"]) == "waiting":
        return
    usage, cost, latency = call.get("reply", {}).get("usage", {}), call.get("cost"), call.get("latency", 0.0)
    tokens = usage.get("input", 0), usage.get("output", 0)
    troubles = call["tries"] - 1, status == "failed", status == "refused"
    db.execute(
        _ADD,
        (
            call["agent"],
            well_formed(call["model"]),
            latency,
            1,
            *tokens,
            cost or 0.0,
            cost is None,
            latency,
            *troubles,
        ),
    )


def read_stats(db: sqlite3.Connection) -> list[Stats]:
    rows = db.execute("""
        SELECT agent, model, calls, input_tokens, output_tokens, iif(unpriced, NULL, cost),
            seconds / nullif(calls - failures, 0), slowest, retries, failures, refusals
        FROM totals ORDER BY agent, model
    """)
    return [Stats(*row) for row in rows]
