"""What `evenhand annotate` spends when things go wrong, and what its record costs."""

import argparse
import csv
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from evenhand.testing import FakeProvider, Fault, PlantedOrder, habits
from support.report import print_table, progress

STRANGE = Fault(400, {"error": {"message": "The purse is empty."}})


@dataclass
class Trial:
    """The command, with a corpus and a folder of its own."""

    folder: Path

    def plant(self, count):
        """Write a corpus whose texts are as long as news sentences, about 200 characters."""
        random = Random(0)
        words = ["".join(random.choices("etaoinshrdlu", k=random.randint(2, 9))) for _ in range(2000)]
        truth = {" ".join(random.choices(words, k=31)) + ".": random.gauss() for _ in range(count)}
        with (self.folder / "texts.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["text"], *([text] for text in truth)])
        return PlantedOrder(truth, noise=0.3)

    def start(self, provider, *flags):
        command = [sys.executable, "-m", "evenhand", "annotate", "texts.csv", "--bias", "political"]
        command += ["--out", "run", "--model", "fake", "--base-url", provider.url, "--expected-share", "0.5"]
        environment = os.environ | {"OPENAI_API_KEY": "not-a-real-key"}
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([*command, *flags], cwd=self.folder, env=environment, **quiet)

    def cpu_seconds(self, provider, *flags):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        if self.start(provider, *flags).wait():
            raise RuntimeError("The run failed, so the figures are void.")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def scored(self):
        path = self.folder / "run" / "scores.csv"
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines()) if path.exists() else []
        return sum(bool(row["bias_score"]) for row in rows)


def cap_over_kills(trial, _):
    with FakeProvider(trial.plant(60), latency=1) as provider:
        for _ in range(3):
            process, seen = trial.start(provider, "--max-calls", "40"), len(provider.requests)
            while process.poll() is None and len(provider.requests) == seen:
                time.sleep(0.01)
            time.sleep(0.5)
            process.kill()
            process.wait()
        trial.start(provider, "--max-calls", "40").wait()
    yield "Calls seen under a cap of 40, over three kills", len(provider.requests)


def failing(what, good, fault=None):
    def measure(trial, _):
        planted = trial.plant(60)
        with FakeProvider(planted, latency=0.02) as provider:
            provider.answer = lambda body: planted(body) if len(provider.requests) <= good else "Well."
            provider.faults = lambda body: fault if len(provider.requests) > good else None
            trial.start(provider, "--concurrency", "8").wait()
        yield f"Further requests once every reply is {what}", len(provider.requests) - good

    return measure


def coping(what, *behaviours):
    def measure(trial, _):
        with FakeProvider(trial.plant(60), latency=0.02, habits=behaviours) as provider:
            trial.start(provider).wait()
        yield f"Requests (texts scored, of 60) when {what}", f"{len(provider.requests)} ({trial.scored()})"

    return measure


def cut_off(request, respond):
    status, body = respond()
    if (request.get("max_tokens") or request["max_completion_tokens"]) < 3000:
        body["choices"][0] |= {"message": {"role": "assistant", "content": ""}, "finish_reason": "length"}
    return status, body


def record(trial, options):
    flags = "--protocol", options.protocol, "--tuples-per-item", "2", "--concurrency", "64"
    with FakeProvider(trial.plant(options.tuples // 2), keep_requests=False) as provider:
        first, calls = trial.cpu_seconds(provider, *flags), provider.answered
        size = (trial.folder / "run" / "transcript.sqlite").stat().st_size
        again = trial.cpu_seconds(provider, *flags)
        if provider.answered != calls:
            raise RuntimeError("Resuming made calls, so the figures are void.")
    yield f"Transcript bytes a call, over {calls:,} calls", round(size / calls)
    yield "CPU seconds to run, and to resume", f"{first:.1f}, {again:.1f} ({again / first:.0%})"


FAULTS = (
    coping("nothing goes wrong"),
    cap_over_kills,
    failing("an unknown error", 0, STRANGE),
    failing("an unknown error, after 50 good ones", 50, STRANGE),
    failing("invalid", 0),
    coping("replies need 3,000 tokens", cut_off),
    coping("the model has no system role", habits.no_system_role),
    coping("a gateway wraps that error", habits.wrapped_errors, habits.no_system_role),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuples", type=int, default=20_000, help="The size of the run that is resumed.")
    parser.add_argument("--protocol", default="quorum", help="The protocol of that run.")
    parser.add_argument("--only", choices=["faults", "record"])
    options = parser.parse_args()
    rows = []
    for measure in {"faults": FAULTS, "record": [record], None: [*FAULTS, record]}[options.only]:
        with TemporaryDirectory() as folder:
            for what, figure in measure(Trial(Path(folder)), options):
                rows.append([what, figure])
                progress(f"{what}: {figure}")
    print_table(["What", "Measured"], rows)


if __name__ == "__main__":
    main()
