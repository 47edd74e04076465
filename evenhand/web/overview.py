"""The figures on the first page."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evenhand.audit import Audit
from evenhand.runs.spending import total_cost
from evenhand.scaling import Floats
from evenhand.web.snapshots import Snapshot

_BINS = 20
_PLANNED = {"compare": "tuples"} | dict.fromkeys(["read", "rate", "explain", "rewrite", "extract"], "texts")
"""The setting that says how many conversations a stage will have."""
_QUIET = 60
"""Seconds without an event, after which a run no longer counts as going."""


@dataclass(frozen=True)
class Progress:
    run: str
    stage: str
    counts: Counter[str]
    planned: int | None

    @property
    def ended(self) -> int:
        return self.counts.total() - self.counts["open"] - self.counts["waiting"]


class Bar(NamedTuple):
    low: float
    high: float
    texts: int


def overview(audit: Audit, snapshot: Snapshot) -> dict[str, Any]:
    stats, study = audit.stats(), snapshot.study
    last = audit.transcript.last_written()
    rows = snapshot.by_text.values()
    return {
        "progress": _progress(audit, snapshot),
        "last_event": last,
        "recent": time.time() - last < _QUIET,
        "stats": stats,
        "cost": total_cost(line.cost for line in stats),
        "scored": sum(row.score is not None for row in rows),
        "biased": sum(bool(row.is_biased) for row in rows),
        "bars": _histogram(study.measured[0]) if study else [],
    }


def _progress(audit: Audit, snapshot: Snapshot) -> list[Progress]:
    stages: dict[tuple[str, str], Progress] = {}
    study = snapshot.study
    settings = {run.id: run.settings for run in snapshot.runs if run.workflow}
    for run, stage, status, count in audit.catalog.tallies():
        # One that is complete may have reached its target reliability early.
        complete = study and study.run.id == run and study.summary and study.summary.complete
        planned = None if complete else settings.get(run, {}).get(_PLANNED.get(stage, ""))
        stages.setdefault((run, stage), Progress(run, stage, Counter(), planned)).counts[status] = count
    return list(stages.values())


def _histogram(scores: Floats) -> list[Bar]:
    counts, edges = np.histogram(scores[~np.isnan(scores)], _BINS, range=(-1, 1))
    return list(map(Bar, edges[:-1].tolist(), edges[1:].tolist(), counts.tolist()))
