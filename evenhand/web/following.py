"""Keeping each run's snapshot up to date, in the background."""

import os
import threading
import time
from collections.abc import Callable

from evenhand.audit import Audit
from evenhand.audit.reviews import score_with_reviews, write_reviewed_scores
from evenhand.core.errors import EvenhandError
from evenhand.core.logs import get_logger
from evenhand.web.snapshots import Snapshot

_PATIENCE = 0.1
"""Seconds that a page waits for newer figures before it shows the last ones."""


class Follower:
    """Keeps up with a folder whose runs may be going. `run` is shown unless a page names another."""

    def __init__(self, folder: str | os.PathLike[str], run: str | None) -> None:
        with Audit(folder) as audit:
            self.folder = audit.folder
            audit.catalog.refresh()
            first = Snapshot.take(audit, run)
        self._usual = run
        self._snapshots = {run: first, first.run_id: first}
        self._catching_up = threading.Lock()
        self._rescoring = threading.Lock()
        self._to_rescore: set[str | None] = set()
        self._threads: list[threading.Thread] = []
        self._next_snapshot = 0.0

    def snapshot(self, audit: Audit, run: str | None = None) -> Snapshot:
        run = run or self._usual
        if run not in self._snapshots:
            self._snapshots[run] = Snapshot.take(audit, run)
        if audit.transcript.last()[0] != self._snapshots[run].seq and self._catching_up.acquire(
            blocking=False
        ):
            self._in_background(self._catch_up, run)
        return self._snapshots[run]

    def rescore(self, run: str | None = None) -> None:
        """Count people's votes, and write the reviewed scores. Votes cast meanwhile share a pass."""
        run = run or self._usual
        self._to_rescore.add(run)
        self._in_background(self._rescore, run)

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

    def _rescore(self, run: str | None) -> None:
        with self._rescoring, Audit(self.folder) as audit:
            if run in self._to_rescore and (study := self._snapshots[run].study):
                self._to_rescore.remove(run)
                if reviewed := score_with_reviews(self.folder, study):
                    self._snapshots[run].reviewed = reviewed
                    write_reviewed_scores(audit.transcript, study, reviewed)

    def _catch_up(self, run: str | None) -> None:
        try:
            with Audit(self.folder) as audit:
                audit.catalog.refresh()
                began = time.monotonic()
                if began >= self._next_snapshot:
                    newer = Snapshot.take(audit, run)
                    same = [name for name, old in self._snapshots.items() if old.run_id == newer.run_id]
                    self._snapshots |= dict.fromkeys([run, newer.run_id, *same], newer)
                    # A large run takes seconds to fold, and should keep most of the processor for itself.
                    self._next_snapshot = began + 4 * max(time.monotonic() - began - _PATIENCE, 0)
        finally:
            self._catching_up.release()
