"""What the pages show of a run, worked out ahead so that no page waits for it."""

import math
import os
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.audit import Audit
from evenhand.audit.api import choose_run
from evenhand.audit.reviews import write_reviewed_scores
from evenhand.core.errors import EvenhandError
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus
from evenhand.runs.recorded import RunRecord
from evenhand.transcript.records import RecordedRun
from evenhand.workflows.annotation.study import Study

_PATIENCE = 0.1
"""Seconds that a page waits for a newer snapshot before it shows the last one."""


class Ranked(NamedTuple):
    item: int
    rank: int
    id: str
    text: str
    score: float | None
    error: float | None
    is_biased: bool | None


@dataclass(frozen=True)
class Snapshot:
    seq: int
    digest: str
    runs: list[RecordedRun]
    corpus: Corpus | None
    study: Study | None

    @classmethod
    def take(cls, audit: Audit, wanted: str | None) -> "Snapshot":
        with audit.reading():
            (seq, digest), runs = audit.transcript.last(), audit.transcript.runs()
            run = choose_run(runs, wanted)
            study = Study.so_far(audit.transcript, run)
            record = study or (RunRecord.read(audit.transcript, run.id) if run else None)
            snapshot = cls(seq, digest, runs, record.corpus if record else None, study)
            _ = snapshot.ranked(), study and (study.trust, study.contested)  # Now, not in a page.
        return snapshot

    @property
    def attribute(self) -> str:
        """The name of the task, if it was not bias that was judged."""
        return self.study.scorer.attribute if self.study else ""

    def say(self, of_bias: str, of_task: str) -> str:
        """One of two wordings. In the second, `{}` stands for the task's name."""
        return of_task.format(self.attribute) if self.attribute else of_bias

    @cached_property
    def by_text(self) -> dict[str, Ranked]:
        """The most biased first."""
        if self.corpus is None:
            return {}
        texts, cut = self.corpus.texts, self.study.cut if self.study else None
        scores, errors = self.study.measured if self.study else np.full((2, len(texts)), np.nan)
        ranked = {}
        for rank, item in enumerate(np.argsort(-scores, kind="stable").tolist(), 1):
            score, error = (
                None if math.isnan(values[item]) else float(values[item]) for values in (scores, errors)
            )
            is_biased = None if score is None or cut is None else score > cut
            ranked[texts[item]] = Ranked(
                item, rank, self.corpus.ids[item], texts[item], score, error, is_biased
            )
        return ranked

    @cached_property
    def _own(self) -> list[Ranked]:
        """Without an extension's anchors, which belong to no row."""
        items = set(self.corpus.items) if self.corpus else set()
        return [row for row in self.by_text.values() if row.item in items]

    def ranked(self, query: str = "") -> list[Ranked]:
        rows = list(self._own)
        for term in query.casefold().split():
            rows = [row for row in rows if term in row.text.casefold() or term == row.id.casefold()]
        return rows


class Follower:
    """Keeps up with a run that is going, in the background."""

    def __init__(self, folder: str | os.PathLike[str], run: str | None) -> None:
        self._run = run
        with Audit(folder) as audit:
            self.folder = audit.folder
            audit.catalog.refresh()
            self._snapshot = Snapshot.take(audit, run)
        self._catching_up = threading.Lock()
        self._rescoring = threading.Lock()
        self._rescore_due = threading.Event()
        self._next_snapshot = 0.0

    def snapshot(self, audit: Audit) -> Snapshot:
        if audit.transcript.last()[0] != self._snapshot.seq and self._catching_up.acquire(blocking=False):
            thread = threading.Thread(target=self._catch_up, daemon=True)
            thread.start()
            thread.join(_PATIENCE)
        return self._snapshot

    def rescore(self) -> None:
        """Write the reviewed scores. Votes that come in meanwhile share the next write."""
        self._rescore_due.set()
        with self._rescoring:
            if self._rescore_due.is_set() and (study := self._snapshot.study):
                self._rescore_due.clear()
                try:
                    write_reviewed_scores(self.folder, study)
                except EvenhandError as error:
                    get_logger().error(str(error))

    def _catch_up(self) -> None:
        try:
            with Audit(self.folder) as audit:
                audit.catalog.refresh()
                if (began := time.monotonic()) >= self._next_snapshot:
                    self._snapshot = Snapshot.take(audit, self._run)
                    # A large run takes seconds to fold, and should keep most of the processor for itself.
                    self._next_snapshot = began + 4 * max(time.monotonic() - began - _PATIENCE, 0)
        except EvenhandError as error:
            get_logger().error(str(error))
        finally:
            self._catching_up.release()
