"""An `evenhand annotate` command, driven from outside as a user would."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from evenhand import Transcript
from support.processes import EVENHAND
from support.provider import API_KEY

_PATIENCE = 1800
"""Seconds after which a run is taken to have hung."""


@dataclass(frozen=True)
class Job:
    corpus: Path
    out: Path
    url: str
    concurrency: int

    @contextmanager
    def start(self) -> Iterator[subprocess.Popen[bytes]]:
        command = [
            *(EVENHAND, "annotate", self.corpus, "--bias", "political", "--out", self.out),
            *("--protocol", "umad", "--tuples-per-item", "2"),
            *("--model", "fake", "--base-url", self.url, "--concurrency", str(self.concurrency)),
        ]
        environment = os.environ | {"OPENAI_API_KEY": API_KEY}
        with (
            self._log.open("wb") as log,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def finish(self) -> int:
        """Run to the end, and return the exit status."""
        with self.start() as process:
            return process.wait(_PATIENCE)

    def wait_until(self, process: subprocess.Popen[bytes], condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The run hung, or ended too soon. It said:\n{self._log.read_text()}")
            time.sleep(0.001)

    def calls_recorded(self) -> int:
        return self._count("SELECT count(*) FROM calls")

    def tuples_done(self) -> int:
        return self._count("SELECT count(DISTINCT conversation) FROM outcomes WHERE status = 'done'")

    def scores(self) -> bytes | None:
        path = self.out / "scores.csv"
        return path.read_bytes() if path.exists() else None

    @property
    def _log(self) -> Path:
        return self.out.with_suffix(".log")

    def _count(self, sql: str) -> int:
        with Transcript(self.out) as transcript:
            [(count,)] = transcript.query(sql)
        return count
