"""A progress bar over the outcomes of one stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


class ProgressBar:
    def __init__(self, progress: Progress, label: str, total: int) -> None:
        self._progress = progress
        self._task = progress.add_task(label, total=total, progress_bar=self)
        self._total = total
        self._began = self._drawn = time.monotonic()
        self._done = self._failed = 0

    def count(self, *, failed: bool) -> None:
        self._failed += failed
        self._done += not failed
        if time.monotonic() - self._drawn > 0.1:
            self.draw()

    def draw(self) -> None:
        self._drawn = time.monotonic()
        self._progress.update(self._task, completed=self._done + self._failed)

    def __str__(self) -> str:
        rate = (self._done + self._failed) / max(self._drawn - self._began, 1e-3)
        return f"{self._done:,}/{self._total:,} done, {self._failed:,} failed, {rate:,.1f}/s"


@contextmanager
def progress_bar(label: str, total: int, *, shown: bool) -> Iterator[ProgressBar]:
    columns = (
        TextColumn("{task.description:<12}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[progress_bar]}", markup=False),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    progress = Progress(
        *columns,
        console=Console(stderr=True, quiet=not shown),
        disable=not shown,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    bar = ProgressBar(progress, label, total)
    with progress:
        try:
            yield bar
        finally:
            bar.draw()
