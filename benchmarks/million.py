"""A very large annotation with a referee that answers at once: the coordinator's memory, and its ceiling."""

import argparse
import json
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import evenhand
from evenhand.corpus import write_table
from support.processes import in_fresh_process, peak_mb
from support.report import print_table

WORDS = "The committee said on Tuesday that it would take up the measure again before the end of the session"


class Scripted(evenhand.Model):
    """Votes by a checksum of each text, so that it needs no memory of its own."""

    name, concurrency = "scripted", 256

    async def identify(self):
        return self.name

    async def complete(self, call, report):
        lines = [line for line in call.messages[-1]["content"].splitlines() if WORDS in line]
        ranked = sorted(lines, key=lambda line: zlib.crc32(line[3:].encode()))
        return evenhand.Reply(
            json.dumps({"reason": "So.", "most": ranked[-1][0], "least": ranked[0][0]}), self.name
        )


def measure(items, tuples_per_item):
    with TemporaryDirectory() as scratch:
        file, panel = (
            Path(scratch, "texts.csv"),
            evenhand.Panel([evenhand.ComparingReferee("referee", Scripted())]),
        )
        write_table(file, ["text"], ([f"{WORDS}, number {n}."] for n in range(items)))
        wall, cpu = time.perf_counter(), time.process_time()
        summary = evenhand.annotate_sync(
            file,
            "political",
            panel=panel,
            out=scratch,
            tuples_per_item=tuples_per_item,
            expected_share=0.5,
            progress=False,
        ).summary
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        calls, size = (
            sum(line.calls for line in summary.spending),
            Path(scratch, "transcript.sqlite").stat().st_size,
        )
    figures = summary.rows_scored, calls, wall, cpu, calls / wall, calls / cpu, peak_mb(), size / 1e6
    return [f"{figure:,.0f}" for figure in figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--tuples-per-item", type=float, default=2)
    options = parser.parse_args()
    print_table(
        [
            "Scored",
            "Calls",
            "Seconds",
            "CPU seconds",
            "Calls a second",
            "Calls a CPU second",
            "Peak MB",
            "Transcript MB",
        ],
        [
            in_fresh_process(measure, items, options.tuples_per_item)
            for items in (options.items // 100, options.items)
        ],
    )


if __name__ == "__main__":
    main()
