"""What `evenhand annotate` loses to a failing provider, to `kill -9` and to Ctrl-C."""

import argparse
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from evenhand.testing import Fault, PlantedOrder
from support.job import Job
from support.provider import Tally, serve
from support.report import Target, print_table, print_targets, progress

LATENCY = 0.1
PASSING_FAULTS = (
    Fault(429),
    Fault(429, headers={"Retry-After": "1"}),
    Fault(500),
    Fault(502, "<html><body><h1>502 Bad Gateway</h1></body></html>"),
    Fault(503),
    Fault(drop=True),
    Fault(200, {"error": {"message": "The upstream provider failed.", "code": 502}}),
    Fault(200, "upstream connect error"),
)


class Kill(NamedTuple):
    recorded: int
    """Calls on the record after the kill."""
    in_flight: int
    """Requests that the provider had yet to answer. Replies on their way to the disk come on top."""
    repeated: int


@contextmanager
def prepare(
    tuples: int, concurrency: int, faults: Sequence[Fault] = (), fault_rate: float = 0.0
) -> Iterator[tuple[Job, Tally]]:
    planted = PlantedOrder.normal(tuples // 2, noise=0.3)
    with (
        TemporaryDirectory() as folder,
        serve(planted, latency=LATENCY, faults=faults, fault_rate=fault_rate) as provider,
    ):
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("\n".join(planted.texts))
        yield Job(corpus, Path(folder, "out"), provider.url, concurrency), provider.tally


def faults(options: argparse.Namespace) -> Iterator[Target]:
    with prepare(options.tuples, options.fault_concurrency, PASSING_FAULTS, options.fault_rate) as (
        job,
        tally,
    ):
        began = time.monotonic()
        status = job.finish()
        seconds, lost = time.monotonic() - began, options.tuples - job.tuples_done()
    print_table(
        ["Tuples", "Requests", "Hit by a fault", "Tuples lost", "Exit status", "Seconds"],
        [
            [
                options.tuples,
                tally.requests,
                f"{tally.faults / tally.requests:.1%}",
                lost,
                status,
                f"{seconds:.0f}",
            ]
        ],
    )
    yield f"Tuples lost of {options.tuples:,}", str(lost), "0", lost == 0


def kills(options: argparse.Namespace) -> Iterator[Target]:
    with prepare(options.kill_tuples, options.concurrency) as (job, tally):
        unbroken = replace(job, out=job.out.with_name("unbroken"))
        if unbroken.finish():
            raise RuntimeError("The unbroken run did not complete, so there is nothing to compare with.")
        needed = tally.requests
        random, history = Random(options.seed), []
        # The last stretch is spared, or the run could end before its kill.
        for moment in sorted(random.sample(range(1, needed * 4 // 5), options.kills)):
            recorded = history[-1].recorded if history else 0
            history.append(kill(job, tally, recorded, moment, pause=random.uniform(0, LATENCY)))
        job.finish()
        extra, identical = tally.requests - 2 * needed, job.scores() == unbroken.scores()
    print_table(
        ["Kill", f"Calls on the record, of {needed:,}", "Open at the provider", "Calls repeated"],
        [(number, *row) for number, row in enumerate(history, 1)],
    )
    most, limit = max(row.repeated for row in history), options.concurrency
    unexplained = extra - sum(row.repeated for row in history)
    yield f"Most calls repeated after any of {len(history)} kills", str(most), f"≤ {limit}", most <= limit
    yield "Calls repeated though on the record", str(unexplained), "0", unexplained == 0
    yield (
        "`scores.csv` against an unbroken run's",
        "identical" if identical else "differs",
        "identical",
        identical,
    )


def kill(job: Job, tally: Tally, recorded: int, moment: int, *, pause: float) -> Kill:
    """Resume from `recorded` calls, and kill the run `pause` seconds after call number `moment` goes out."""
    requests, answers = tally.requests, tally.answers

    def sent() -> int:
        return tally.requests - requests

    def in_flight() -> int:
        return sent() - (tally.answers - answers)

    with job.start() as process:
        job.wait_until(process, lambda: sent() >= max(moment - recorded, 1))
        time.sleep(pause)  # So that kills also fall on replies and commits, not only on sending.
        job.wait_until(process, lambda: in_flight() > 0)
        unanswered = in_flight()
        process.kill()
    time.sleep(3 * LATENCY)  # The last requests may still be in the provider's sockets.
    kept = job.calls_recorded()
    return Kill(kept, unanswered, repeated=sent() - (kept - recorded))


def interrupt(options: argparse.Namespace) -> Iterator[Target]:
    # A shell has background jobs ignore SIGINT, and the run would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with prepare(options.kill_tuples, options.concurrency) as (job, tally), job.start() as process:
        job.wait_until(process, lambda: tally.answers >= options.kill_tuples * 3 // 2)  # Half of the calls.
        began = time.monotonic()
        process.send_signal(signal.SIGINT)
        process.wait(60)
        seconds, written = time.monotonic() - began, job.scores() is not None
    yield "From SIGINT to exit", f"{seconds:.2f} s", "≤ 2 s", seconds <= 2
    yield "Scores so far, after SIGINT", "written" if written else "missing", "written", written


def main() -> None:
    parts = {part.__name__: part for part in (faults, kills, interrupt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tuples", type=int, default=10_000, help="in the run with faults")
    parser.add_argument("--fault-rate", type=float, default=0.2)
    parser.add_argument("--fault-concurrency", type=int, default=256, help="in the run with faults")
    parser.add_argument("--kill-tuples", type=int, default=2_000, help="in the runs that are cut short")
    parser.add_argument("--concurrency", type=int, default=64, help="in the runs that are cut short")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="for the moments of the kills")
    options = parser.parse_args()
    if options.tuples % 2 or options.kill_tuples % 2:
        parser.error("there are two tuples for each text, so give even numbers of them")
    targets: list[Target] = []
    for name in options.only:
        progress(f"Measuring: {name}")
        targets += parts[name](options)
    print_targets(targets)


if __name__ == "__main__":
    main()
