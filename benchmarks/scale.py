"""How an annotation's time and memory grow with its size, and how fast the command starts."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import evenhand
from evenhand.testing import PlantedOrder
from support.processes import EVENHAND, in_fresh_process, peak_mb
from support.provider import API_KEY, serve
from support.report import print_table, print_targets, progress


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    transcript_mb: float


def annotate(texts: list[str], url: str, concurrency: int, out: Path) -> None:
    model = evenhand.Endpoint("fake", base_url=url, api_key=API_KEY, concurrency=concurrency)
    panel = evenhand.Panel([evenhand.ComparingReferee("referee", model)])
    result = evenhand.annotate_sync(
        texts, "political", out=out, panel=panel, tuples_per_item=2, progress=False
    )
    if not result.complete:
        raise RuntimeError(f"The annotation is not complete: {result}")


def measure(texts: list[str], url: str, concurrency: int) -> Cost:
    with TemporaryDirectory() as folder:
        # Imports cost the same at any size, and would flatter the ratio.
        annotate(texts[:20], url, concurrency, Path(folder, "warm-up"))
        out = Path(folder, "out")
        wall, cpu = time.perf_counter(), time.process_time()
        annotate(texts, url, concurrency, out)
        return Cost(
            wall=time.perf_counter() - wall,
            cpu=time.process_time() - cpu,
            peak_mb=peak_mb(),
            transcript_mb=sum(path.stat().st_size for path in out.glob("transcript.sqlite*")) / 1e6,
        )


def cost_of(tuples: int, options: argparse.Namespace) -> Cost:
    progress(f"Annotating {tuples:,} tuples")
    planted = PlantedOrder.normal(tuples // 2, noise=0.3)
    with serve(planted, latency=options.latency) as provider:
        return in_fresh_process(measure, planted.texts, provider.url, options.concurrency)


def median_seconds(*command: str | Path, repeats: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuples", type=int, default=10_000, help="the larger run has ten times as many")
    parser.add_argument("--concurrency", type=int, default=256)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds; waiting hides the client's work")
    parser.add_argument("--starts", type=int, default=15, help="how often each command is started")
    options = parser.parse_args()

    sizes = options.tuples, 10 * options.tuples
    costs = [cost_of(tuples, options) for tuples in sizes]
    ratio = Cost(*(large / small for small, large in zip(*costs, strict=True)))
    rows = [[f"{n:,}", *(f"{value:.1f}" for value in cost)] for n, cost in zip(sizes, costs, strict=True)]
    print_table(
        ["Tuples", "Wall, s", "CPU, s", "Peak memory, MB", "Transcript, MB"],
        [*rows, ["Ratio", *(f"{value:.2f}x" for value in ratio)]],
    )

    bare = median_seconds(sys.executable, "-c", "pass", repeats=options.starts)
    helped = median_seconds(EVENHAND, "--help", repeats=options.starts)
    print_targets(
        [
            ("Wall time, at ten times the tuples", f"{ratio.wall:.2f}x", "≤ 11x", ratio.wall <= 11),
            ("Peak memory, at ten times the tuples", f"{ratio.peak_mb:.2f}x", "≤ 2x", ratio.peak_mb <= 2),
            (
                "`evenhand --help`",
                f"{helped:.3f} s (`python -c pass`: {bare:.3f} s)",
                "< 0.5 s",
                helped < 0.5,
            ),
        ]
    )


if __name__ == "__main__":
    main()
