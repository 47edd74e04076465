"""What the pages show of one run, worked out and kept up to date in the background so that no page waits."""

import math
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.analysis.debates import count_events
from evenhand.audit import Audit
from evenhand.audit.api import choose_any_run
from evenhand.audit.findings import Finding, read_findings
from evenhand.core.errors import EvenhandError
from evenhand.core.logs import get_logger
from evenhand.core.search import fold, holds, searchable, terms_of
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus
from evenhand.runs.recorded import RunRecord
from evenhand.transcript.records import RecordedRun
from evenhand.workflows.annotation.reviews import (
    Reviewed,
    last_vote,
    score_with_reviews,
    update_reviewed_scores,
)
from evenhand.workflows.annotation.study import Study

_WORKFLOWS = {
    "annotate": "Annotation",
    "explain": "Explanation",
    "debias": "Rewriting",
    "augment": "Swapping",
    "predict": "Prediction",
    "fair chat": "Corrections",
}
_LAST_EVENT = "SELECT at FROM events WHERE run = ? ORDER BY seq DESC LIMIT 1"
_MOST_DEBATES = 2000
"""Counting what more debates did takes too long to do unasked."""
_PATIENCE = 0.1
"""Seconds that a page waits for newer figures before it shows the last ones."""


class Ranked(NamedTuple):
    item: int
    rank: int | None
    """None for an anchor: a text from the run that this one extends, whose score is kept."""
    id: str
    text: str
    score: float | None
    error: float | None
    is_biased: bool | None


@dataclass
class Snapshot:
    seq: int
    digest: str
    runs: list[RecordedRun]
    run: RecordedRun | None
    corpus: Corpus | None
    study: Study | None
    reviewed: Reviewed | None = None
    last_vote: int = 0
    """How far `reviewed` has counted people's votes."""
    debates: list[Finding] = field(default_factory=list)
    last_event: float = 0.0
    """When this run last wrote, in seconds since 1970."""

    @classmethod
    def take(cls, audit: Audit, wanted: str | None) -> "Snapshot":
        with audit.reading():
            (seq, digest), runs = audit.transcript.last(), audit.transcript.runs()
            run = choose_any_run(runs, wanted)
            study = Study.so_far(audit.transcript, run)
            record = study or (RunRecord.read(audit.transcript, run.id) if run and run.workflow else None)
            snapshot = cls(seq, digest, runs, run, record.corpus if record else None, study)
            snapshot.last_event = next(audit.transcript.stream(_LAST_EVENT, snapshot.run_id), [0.0])[0]
            _ = snapshot.folded, snapshot.ids, study and (study.trust, study.contested)  # Now, not in a page.
            if study and study.summary and snapshot.is_debate and len(study.contested) <= _MOST_DEBATES:
                snapshot.debates = [
                    count_events(audit.show(seq, study.run.id) for seq in study.contested.tolist())
                ]
            snapshot.count_votes(audit.folder)
        return snapshot

    def count_votes(self, folder: Path) -> None:
        if self.study and (last := last_vote(folder)) != self.last_vote:
            self.reviewed, self.last_vote = score_with_reviews(folder, self.study), last

    @property
    def run_id(self) -> str | None:
        return self.run.id if self.run else None

    @property
    def has_tuples(self) -> bool:
        return self.study is not None and not self.study.scorer.is_direct

    @property
    def is_debate(self) -> bool:
        """Whether referees may have heard each other, or a judge."""
        return self.has_tuples and bool(self.run) and self.settings["protocol"] not in ("quorum", "plenary")

    @property
    def is_by_readings(self) -> bool:
        """Whether the scores come from readings alone, so that no vote had a part in them."""
        return self.study is not None and self.study.scorer.is_model and self.study.scorer.only_reads

    def repeats_a_reading(self, agent: str) -> bool:
        """Whether this agent's votes are left out of the scores, since the readings behind them count."""
        scorer = self.study.scorer if self.study else None
        return scorer is not None and scorer.is_model and (scorer.only_reads or agent in scorer.readers)

    def chance(self, row: Ranked) -> float | None:
        """The text's `p_biased`."""
        return _known(self.study.scores.chances[row.item]) if self.study else None

    def basis(self, row: Ranked) -> str | None:
        """What the text's score rests on, where that is not simply the panel's votes or ratings."""
        return "readings" if self.is_by_readings else self.study.bases[row.item] if self.study else None

    @property
    def settings(self) -> dict[str, Any]:
        return self.run.settings if self.run else {}

    @property
    def attribute(self) -> str:
        """The name of the task, if it was not bias that was judged."""
        return self.study.scorer.attribute if self.study else ""

    def say(self, of_bias: str, of_task: str) -> str:
        """One of two wordings. In the second, `{}` stands for the task's name."""
        return of_task.format(self.attribute) if self.attribute else of_bias

    def findings(self, audit: Audit) -> list[Finding]:
        """The analyses that were run on it, and what its debates did if none of them says."""
        kept = read_findings(audit.transcript, self.run.id) if self.run else []
        return kept + [each for each in self.debates if all(each.methods != k.methods for k in kept)]

    def reviewed_score(self, row: Ranked) -> float | None:
        return _known(self.reviewed.measured[0][row.item]) if self.reviewed else None

    @cached_property
    def by_text(self) -> dict[str, Ranked]:
        """The most biased first."""
        if self.corpus is None:
            return {}
        texts, cut = self.corpus.texts, self.study.cut if self.study else None
        scores, errors = self.study.measured if self.study else np.full((2, len(texts)), np.nan)
        own, ranks, ranked = set(self.corpus.items), count(1), {}
        for item in np.argsort(-scores, kind="stable").tolist():
            rank, score = next(ranks) if item in own else None, _known(scores[item])
            is_biased = None if score is None or cut is None else score > cut
            ranked[texts[item]] = Ranked(
                item, rank, self.corpus.ids[item], texts[item], score, _known(errors[item]), is_biased
            )
        return ranked

    @cached_property
    def own(self) -> list[Ranked]:
        """Without an extension's anchors."""
        return [row for row in self.by_text.values() if row.rank]

    @cached_property
    def folded(self) -> list[tuple[str, Ranked]]:
        return [(searchable(row.text), row) for row in self.own]

    @cached_property
    def ids(self) -> set[tuple[str, int | None]]:
        """Each row's folded id, with its item. A repeated text has several."""
        if (corpus := self.corpus) is None:
            return set()
        ids = corpus.table.column(corpus.id_column) if corpus.id_column else map(str, count(1))
        return {(fold(id).strip(), item) for id, item in zip(ids, corpus.items, strict=False)}

    def ranked(self, query: str = "") -> list[Ranked]:
        """The texts that hold every word and quoted phrase of the query, or have it as their id."""
        rows, whole = self.folded, fold(query).strip()  # An id may hold spaces.
        for term in terms_of(query):
            rows = [
                (text, row)
                for text, row in rows
                if holds(text, term) or (term, row.item) in self.ids or (whole, row.item) in self.ids
            ]
        return [row for _, row in rows]


def describe_run(run: RecordedRun) -> str:
    """A run in a few words, such as "Annotation of 60 texts for political bias"."""
    settings = run.settings
    name = settings.get("workflow", "Conversations")
    kind = _WORKFLOWS.get(name, name)
    texts = f" of {settings['texts']:,} texts" if run.workflow else ""
    if task := run.workflow == "annotate" and settings.get("task", {}).get("name"):
        return f"{kind}{texts} for {task}"
    bias = excerpt(str(settings.get("bias", "")), 40) if run.workflow else ""
    return f"{kind}{texts}" + f" for {bias}{' bias' * bias.isalpha()}" * bool(bias)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


class Follower:
    """Keeps up with a folder whose runs may be going. `run` is shown unless a page names another."""

    def __init__(self, folder: str | os.PathLike[str], run: str | None) -> None:
        with Audit(folder) as audit:
            self.folder = audit.folder
            audit.catalog.refresh()
            first = Snapshot.take(audit, run)
        self._usual = run
        self._snapshots = {first.run_id: first}
        self._catching_up = threading.Lock()
        self._counting, self._saving = threading.Lock(), threading.Lock()
        self._last_saved = 0
        self._threads: list[threading.Thread] = []
        self._next_snapshot = 0.0

    def snapshot(self, audit: Audit, run: str | None = None) -> Snapshot:
        chosen = choose_any_run(audit.transcript.runs(), run or self._usual)
        run = chosen.id if chosen else None
        if run not in self._snapshots:
            self._snapshots[run] = Snapshot.take(audit, run)
        if audit.transcript.last()[0] != self._snapshots[run].seq and self._catching_up.acquire(
            blocking=False
        ):
            self._in_background(self._catch_up, run)
        if self._snapshots[run].study and self._snapshots[run].last_vote != last_vote(self.folder):
            self._in_background(self._count_votes, run)
        return self._snapshots[run]

    def save_reviewed_scores(self) -> None:
        """Write them for every run in which people's votes count. Votes cast meanwhile share a pass."""
        self._in_background(self._save, None)

    def close(self) -> None:
        for thread in self._threads:
            thread.join()

    def _in_background(self, work: Callable[[str | None], None], run: str | None) -> None:
        def logged() -> None:
            try:
                work(run)
            except EvenhandError as error:
                get_logger().error(str(error))

        thread = threading.Thread(target=logged, daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.join(_PATIENCE)

    def _count_votes(self, run: str | None) -> None:
        with self._counting:
            self._snapshots[run].count_votes(self.folder)

    def _save(self, _: str | None) -> None:
        with self._saving:
            if (last := last_vote(self.folder)) != self._last_saved:
                update_reviewed_scores(self.folder)
                self._last_saved = last

    def _catch_up(self, run: str | None) -> None:
        try:
            with Audit(self.folder) as audit:
                audit.catalog.refresh()
                began = time.monotonic()
                if began >= self._next_snapshot:
                    self._snapshots[run] = Snapshot.take(audit, run)
                    # A large run takes seconds to fold, and should keep most of the processor for itself.
                    self._next_snapshot = began + 4 * max(time.monotonic() - began - _PATIENCE, 0)
        finally:
            self._catching_up.release()
