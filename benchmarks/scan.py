"""Whether `audit scan` finds planted faults and spares sound panels, and its speed on a large run."""

import argparse
import asyncio
import json
import time
from itertools import groupby
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from typer.testing import CliRunner

from evenhand import Audit
from evenhand.cli import app
from evenhand.testing.faults import FAULTS, simulate_debates
from evenhand.transcript import Transcript
from evenhand.transcript.parts import Repeated, texts_in
from evenhand.transcript.writer import TranscriptWriter
from support.processes import in_fresh_process, peak_mb
from support.report import print_table, progress


def accuracy(tuples: int, runs: int, sound_runs: int) -> None:
    rows = []
    for fault in (*FAULTS, None):
        progress(f"Simulating {fault or 'sound panels'}")
        count, first, alarmed = runs if fault else sound_runs, 0, 0
        for seed in range(count):
            with TemporaryDirectory() as folder:
                culprit = asyncio.run(simulate_debates(folder, fault, tuples=tuples, seed=seed))
                with Audit(folder) as audit:
                    found = audit.scan()
            first += [(each.check, each.agent) for each in found.findings[:1]] == [(fault, culprit)]
            alarmed += any(fault is None or (e.check, e.agent) == (fault, culprit) for e in found.alarms)
        rows.append([fault or "None", count, first if fault else "", alarmed])
    print_table(["Planted fault", "Runs", "The right agent and check are first", "Alarm"], rows)


async def multiply(source: Path, folder: Path, conversations: int) -> None:
    """Append the conversations of a small run again and again, each time under a new id."""
    with Transcript(source) as transcript:
        shared = list(transcript.events("conversation = ''"))
        events = sorted(transcript.events("conversation != ''"), key=lambda event: event.conversation)
    samples = [list(group) for _, group in groupby(events, key=lambda event: event.conversation)]
    repeats = [Repeated(texts_in(json.dumps(each[-1].read()["item"]["texts"]))) for each in samples]
    random = Random(0)
    async with TranscriptWriter(folder) as writer:
        for event in shared:
            writer.append(*event[2:])
        for number in range(conversations):
            name, place = f"{random.getrandbits(64):016x}", number % len(samples)
            for event in samples[place]:
                writer.append(*event._replace(conversation=name)[2:], repeats[place])
            if number % 500 == 0:
                await writer.commit()


def measure(command: str, folder: Path) -> tuple[float, float, float]:
    """A fresh process's CPU seconds with its imports, the command's own seconds, and the peak in MB."""
    began = time.perf_counter()
    result = CliRunner().invoke(app, ["audit", command, str(folder)])
    if result.exit_code:
        raise SystemExit(result.output)
    return time.process_time(), time.perf_counter() - began, peak_mb()


def speed(sizes: list[int]) -> None:
    with TemporaryDirectory() as scratch:
        sample, rows = Path(scratch, "sample"), []
        asyncio.run(simulate_debates(sample, "misquoted", tuples=200, referees=2, rounds=1))
        for size in sizes:
            folder = Path(scratch, str(size))
            asyncio.run(multiply(sample, folder, size))
            with Transcript(folder) as transcript:
                events = transcript.last()[0]
            for name, command in (("Indexing, once", "list"), ("scan", "scan"), ("stats", "stats")):
                cpu, wall, peak = in_fresh_process(measure, command, folder)
                rows.append([f"{size:,}", f"{events:,}", name, f"{cpu:.1f}", f"{wall:.1f}", f"{peak:.0f}"])
                progress(" ".join(rows[-1]))
    print_table(["Conversations", "Events", "What", "CPU s", "Wall s", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--tuples", type=int, default=60)
    parser.add_argument("--runs", type=int, default=5, help="for each fault")
    parser.add_argument("--sound-runs", type=int, default=60)
    parser.add_argument("--conversations", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    if options.part == "speed":
        speed(options.conversations)
    else:
        accuracy(options.tuples, options.runs, options.sound_runs)


if __name__ == "__main__":
    main()
