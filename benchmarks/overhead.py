"""Client CPU for each model call, for one debate written on Evenhand, AutoGen, LangGraph and `openai`.

It needs the `bench` extra, unless `--bare-only` is given.
A run is void unless all of them send the same prompts and schemas.
"""

import argparse
import asyncio
import gc
import os
import statistics
import time
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from contenders.debate import Setup
from evenhand import Lineup
from evenhand.testing import PlantedOrder
from support.processes import in_fresh_process
from support.provider import Provider, serve
from support.report import Target, print_table, print_targets, progress


class Contender(NamedTuple):
    name: str
    module: str
    stores: str
    aiohttp: bool
    target: float | None = None
    """The most that Evenhand may cost, as a multiple of this."""

    @property
    def transport(self) -> str:
        return "aiohttp" if self.aiohttp else "httpx, its default"


EVENHAND = Contender("Evenhand", "on_evenhand", "transcript", aiohttp=True)
CONTENDERS = (
    EVENHAND,
    Contender("Bare `openai`", "on_openai", "nothing", aiohttp=True, target=1.0),
    Contender("AutoGen `GraphFlow`", "on_autogen", "nothing", aiohttp=False, target=1 / 3),
    Contender("AutoGen `GraphFlow`", "on_autogen", "nothing", aiohttp=True, target=1 / 3),
    Contender("LangGraph", "on_langgraph", "SQLite checkpoints", aiohttp=False, target=1 / 3),
    Contender("LangGraph", "on_langgraph", "SQLite checkpoints", aiohttp=True, target=1 / 3),
)


class Work(NamedTuple):
    """What a contender did, which must be the same for all."""

    calls: int
    checksum: int
    decided: int


class Sample(NamedTuple):
    cpu_ms: float
    calls_a_second: float
    work: Work


async def measure(
    module: str, setup: Setup, provider: Provider, lineups: list[Lineup], warm_up: int
) -> Sample:
    tally = provider.tally
    async with import_module(f"contenders.{module}").debates(setup) as hold:
        await hold(lineups[:warm_up])
        gc.collect()  # Or a full collection that the imports made due could fall on the clock.
        calls, checksum = tally.requests, tally.checksum
        wall, cpu = time.perf_counter(), time.process_time()
        rulings = await hold(lineups[warm_up:])
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    work = Work(tally.requests - calls, tally.checksum - checksum, sum(r.decided for r in rulings))
    return Sample(1000 * cpu / work.calls, work.calls / wall, work)


def sample(
    contender: Contender, provider: Provider, lineups: list[Lineup], options: argparse.Namespace
) -> Sample:
    with TemporaryDirectory() as folder:
        setup = Setup(provider.url, Path(folder), options.in_flight, contender.aiohttp)
        return asyncio.run(measure(contender.module, setup, provider, lineups, options.warm_up))


def report(samples: dict[Contender, list[Sample]]) -> None:
    medians = {contender: statistics.median(s.cpu_ms for s in taken) for contender, taken in samples.items()}
    rows, targets = [], list[Target]()
    for contender, taken in samples.items():
        name, transport, target = contender.name, contender.transport, contender.target
        spread = f"{min(s.cpu_ms for s in taken):.2f} to {max(s.cpu_ms for s in taken):.2f}"
        rate = f"{statistics.median(s.calls_a_second for s in taken):.0f}"
        rows.append(
            [
                name,
                transport,
                contender.stores,
                taken[0].work.calls,
                f"{medians[contender]:.2f}",
                spread,
                rate,
            ]
        )
        if target:
            ratio = medians[EVENHAND] / medians[contender]
            targets.append(
                (f"Evenhand / {name} on {transport}", f"{ratio:.2f}x", f"≤ {target:.2f}x", ratio <= target)
            )
    print_table(["Client", "Transport", "Stores", "Calls", "CPU a call, ms", "Range", "Calls a second"], rows)
    print_targets(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=256)
    parser.add_argument("--warm-up", type=int, default=32, help="debates before the clock starts")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--in-flight", type=int, default=256)
    parser.add_argument("--latency", type=float, default=0.1, help="seconds")
    parser.add_argument("--bare-only", action="store_true", help="compare with the `openai` client alone")
    options = parser.parse_args()
    os.environ["LANGSMITH_TRACING_V2"] = "false"  # Traces would leave the machine, and count as CPU.

    planted, random = PlantedOrder.normal(1000, noise=0.3), Random(0)
    lineups = [
        Lineup(bias="political", texts=tuple(random.sample(planted.texts, 4)))
        for _ in range(options.warm_up + options.debates)
    ]
    contenders = CONTENDERS[:2] if options.bare_only else CONTENDERS
    samples: dict[Contender, list[Sample]] = {contender: [] for contender in contenders}
    with serve(planted, latency=options.latency) as provider:
        for _ in range(options.repeats):  # Interleaved, so that a busy spell falls on all alike.
            for contender, taken in samples.items():
                taken.append(in_fresh_process(sample, contender, provider, lineups, options))
                progress(f"{contender.name} on {contender.transport}: {taken[-1].cpu_ms:.2f} ms")
                if (work := taken[-1].work) != (expected := samples[EVENHAND][0].work):
                    raise SystemExit(f"{contender.name} did {work}, but Evenhand did {expected}.")
    report(samples)


if __name__ == "__main__":
    main()
