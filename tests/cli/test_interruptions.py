"""The command in a process of its own, stopped in the ways that an overnight run is."""

import resource
import signal
import subprocess
import sys

import pytest

from evenhand import Transcript
from evenhand.testing import FakeProvider, PlantedOrder

IN_FLIGHT = 8


class Job:
    def __init__(self, folder):
        self.folder = folder
        self.planted = PlantedOrder.normal(60, noise=0.5)
        self.provider = FakeProvider(self.answer, latency=0.002)
        self.signal_at = None
        (folder / "corpus.txt").write_text("\n".join(self.planted.texts))

    def answer(self, body):
        if self.signal_at and self.provider.answered == self.signal_at[0]:
            self.process.send_signal(self.signal_at[1])
        return self.planted(body)

    def run(self, out, *, signal_at=None, **popen):
        self.signal_at, self.provider.answered = signal_at, 0
        options = (
            f"--protocol umad --model m --base-url {self.provider.url} --concurrency {IN_FLIGHT} --out {out}"
        )
        command = [
            sys.executable,
            "-m",
            "evenhand",
            "annotate",
            "corpus.txt",
            "--bias",
            "race",
            *options.split(),
        ]
        self.process = subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **popen
        )
        self.output = self.process.communicate(timeout=120)[0]
        assert "Traceback" not in self.output
        return self.process.returncode

    def resumes_whole(self, out):
        """Run again, and compare with the unbroken run."""
        before = self.provider.answered
        assert self.run(out) == 0
        assert (self.folder / out / "scores.csv").read_bytes() == (
            self.folder / "whole/scores.csv"
        ).read_bytes()
        return before + self.provider.answered <= self.calls + IN_FLIGHT


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("job"))
    with job.provider:
        assert job.run("whole") == 0
        job.calls = job.provider.answered
        yield job


@pytest.mark.slow
def test_kill_9_repeats_only_calls_in_flight(job):
    assert job.run("killed", signal_at=(200, signal.SIGKILL)) == -signal.SIGKILL
    with Transcript(job.folder / "killed") as transcript:
        assert transcript.query("PRAGMA integrity_check") == [("ok",)]
    assert job.resumes_whole("killed")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interruption_leaves_the_scores_so_far(job, stop, rows):
    # A shell that ran the tests in the background has SIGINT ignored, and a child would inherit that.
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    assert job.run(stop.name, signal_at=(330, stop), **heeding) == 3
    assert any(row["bias_score"] for row in rows(job.folder / stop.name / "scores.csv"))
    assert job.resumes_whole(stop.name)


IN_BACKGROUND = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)}


@pytest.mark.slow
def test_kill_stops_a_background_job(job, rows):
    assert job.run("background", signal_at=(330, signal.SIGTERM), **IN_BACKGROUND) == 3
    assert job.provider.answered < job.calls
    assert any(row["bias_score"] for row in rows(job.folder / "background/scores.csv"))
    assert job.resumes_whole("background")


@pytest.mark.slow
def test_a_background_job_still_ignores_ctrl_c(job):
    assert job.run("ignoring", signal_at=(100, signal.SIGINT), **IN_BACKGROUND) == 0


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_it_resumes(job):
    limit = 600_000
    assert job.run("full", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))) == 3
    assert "free some disk space" in job.output
    assert job.resumes_whole("full")
