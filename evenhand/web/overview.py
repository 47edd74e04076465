"""The figures on the first page."""

import time
from collections import Counter
from dataclasses import dataclass
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np

from evenhand.audit import Audit
from evenhand.runs.spending import total_cost
from evenhand.scaling import Floats
from evenhand.transcript.records import RecordedRun
from evenhand.web.referees import is_too_early, referee_rows
from evenhand.web.snapshots import Ranked, Snapshot

_BINS = 20
_MOVED = 5
_PLANNED = {"compare": "tuples"} | dict.fromkeys(["read", "rate", "explain", "rewrite", "extract"], "texts")
"""The setting that says how many conversations a stage will have."""
_QUIET = 60
"""Seconds without an event, after which a run no longer counts as going."""


@dataclass(frozen=True)
class Progress:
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
    stats, study, rows = audit.stats(snapshot.run_id), snapshot.study, snapshot.own
    in_folder = audit.stats()
    scores = np.array([row.score for row in rows if row.score is not None], float)
    return {
        "progress": _progress(audit, snapshot),
        "recent": time.time() - snapshot.last_event < _QUIET and snapshot.runs[-1:] == [snapshot.run],
        "later": _later_run(snapshot),
        "is_early": study is not None and is_too_early(study),
        "referees": referee_rows(study) if study else [],
        "stats": stats,
        "folder_calls": sum(line.calls for line in in_folder),
        "folder_cost": total_cost(line.cost for line in in_folder),
        "cost": total_cost(line.cost for line in stats),
        **count_texts(snapshot),
        "bars": _histogram(scores) if study else [],
        "moved": _most_moved(snapshot),
    }


def count_texts(snapshot: Snapshot) -> dict[str, int]:
    """Distinct texts, where the command line counts rows."""
    return {
        "scored": sum(row.score is not None for row in snapshot.own),
        "biased": sum(bool(row.is_biased) for row in snapshot.own),
    }


def _later_run(snapshot: Snapshot) -> RecordedRun | None:
    """The latest run of the same workflow, unless it is this one."""
    alike = [run for run in snapshot.runs if snapshot.run and run.workflow == snapshot.run.workflow]
    return alike[-1] if alike and alike[-1].workflow and alike[-1] != snapshot.run else None


def _most_moved(snapshot: Snapshot) -> list[Ranked]:
    """The texts that people voted on whose scores changed the most."""
    texts = (
        {text for review in snapshot.reviewed.reviews for text in review.texts} if snapshot.reviewed else ()
    )
    rows = [row for row in map(snapshot.by_text.__getitem__, sorted(texts)) if row.rank]
    return nlargest(_MOVED, rows, lambda row: abs((snapshot.reviewed_score(row) or 0) - (row.score or 0)))


def _progress(audit: Audit, snapshot: Snapshot) -> list[Progress]:
    stages: dict[str, Progress] = {}
    study = snapshot.study
    # One that is complete may have reached its target reliability early.
    is_planned = snapshot.corpus and not (study and study.summary and study.summary.complete)
    for run, stage, status, count in audit.catalog.tallies():
        if run == snapshot.run_id:
            planned = snapshot.settings.get(_PLANNED.get(stage, "")) if is_planned else None
            stages.setdefault(stage, Progress(stage, Counter(), planned)).counts[status] = count
    return list(stages.values())


def _histogram(scores: Floats) -> list[Bar]:
    # Mirrored, so that a score at the cut falls in the bar below it, with the others that are not above it.
    counts, edges = np.histogram(-scores, _BINS, range=(-1, 1))
    return list(map(Bar, edges[:-1].tolist(), edges[1:].tolist(), counts[::-1].tolist()))
