"""Running totals of calls, for each run, agent and model."""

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
TOTALS = f"(run, agent, model, slowest, {', '.join(_SUMS)}, PRIMARY KEY (run, agent, model))"
_ADD = f"""
INSERT INTO totals VALUES (?, ?, ?, ?{", ?" * len(_SUMS)})
ON CONFLICT (run, agent, model) DO UPDATE SET slowest = max(slowest, excluded.slowest),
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


def add_call(db: sqlite3.Connection, run: str, call: Mapping[str, Any]) -> None:
    if (status := call["status"]) == "waiting":
        return
    usage, cost, latency = call.get("reply", {}).get("usage", {}), call.get("cost"), call.get("latency", 0.0)
    tokens = usage.get("input", 0), usage.get("output", 0)
    troubles = call["tries"] - 1, status == "failed", status == "refused"
    db.execute(
        _ADD,
        (
            run,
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


def read_stats(db: sqlite3.Connection, run: str | None) -> list[Stats]:
    sql = """
        SELECT agent, model, sum(calls), sum(input_tokens), sum(output_tokens),
            iif(sum(unpriced), NULL, sum(cost)), sum(seconds) / nullif(sum(calls - failures), 0),
            max(slowest), sum(retries), sum(failures), sum(refusals)
        FROM totals WHERE run = ifnull(?, run) GROUP BY agent, model ORDER BY agent, model
    """
    return [Stats(*row) for row in db.execute(sql, [run])]
