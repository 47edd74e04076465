"""How fast the viewer's pages and the audit's queries are on a large run, and an export's memory."""

import argparse
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx2

from evenhand import Audit, ComparingReferee, Conversation, Lineup, Panel, Viewer, Vote, annotate_sync
from evenhand.testing import PlantedOrder, ScriptedModel
from support.processes import in_fresh_process, peak_mb
from support.report import print_table, print_targets, progress


async def sometimes_two(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote]:
    return await talk.ask_all(panel.referees[: 1 + (talk.random.random() < 0.2)], lineup)


def record(folder: Path, conversations: int) -> None:
    """Sentences of 25 words, from a vocabulary in which word `w1` is the commonest."""
    random, words = Random(0), [f"w{rank}" for rank in range(1, 20_001)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    truth = {
        " ".join(random.choices(words, cum_weights=weights, k=25)): random.gauss()
        for _ in range(conversations // 2)
    }
    models = [ScriptedModel(PlantedOrder(truth, noise=0.5, seed=seed), concurrency=256) for seed in (1, 2)]
    panel = Panel([ComparingReferee(f"referee_{n}", model) for n, model in enumerate(models)])
    annotate_sync(
        list(truth),
        "political",
        panel=panel,
        protocol=sometimes_two,
        expected_share=0.3,
        adaptive=False,
        out=folder,
        progress=False,
    )


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The slowest of several tries."""

    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return max(once() for _ in range(repeats))


def time_queries(audit: Audit) -> dict[str, float]:
    last = audit.list(offset=len(audit.list()) - 1)[0]
    queries = {
        "list": lambda: audit.list(limit=50),
        "list --outcome failed": lambda: audit.list(limit=50, outcome="failed"),
        "list --agent": lambda: audit.list(limit=50, agent="referee_1"),
        "list --text, common": lambda: audit.list(limit=50, text="w1 "),
        "list --text, rare": lambda: audit.list(limit=50, text="w19999"),
        "list --disagreement": lambda: audit.list(limit=50, disagreement=True),
        "show": lambda: audit.show(last.number),
        "search, common": lambda: audit.search("loaded"),
        "search, rare": lambda: audit.search("w19999"),
        "search, phrase": lambda: audit.search('"w1 w2" w10'),
    }
    return {name: seconds(query, 3) for name, query in queries.items()}


def time_pages(viewer: Viewer) -> dict[str, float]:
    pages = (
        "/ /texts /texts?q=w1+w2 /texts?page=900 /texts/7 /conversations?page=1900 /conversations?q=loaded"
    )
    with httpx2.Client(params=httpx2.URL(viewer.url).params) as client:

        def get(page: str) -> None:
            url = httpx2.URL(viewer.url).join(page)
            client.get(url, params=dict(url.params)).raise_for_status()

        paths = [*pages.split(), "/conversations/900", "/review?name=a"]
        return {path: seconds(lambda path=path: get(path), 3) for path in paths}


def export_peak(folder: Path, text: str | None) -> float:
    """The process's peak memory, in megabytes."""
    with Audit(folder) as audit, Path(os.devnull).open("w") as sink:
        audit.export(sink, text=text)
    return peak_mb()


def scan(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "transcript.sqlite")) as db:
        db.execute("SELECT DISTINCT conversation FROM events WHERE body LIKE '%w19999%'").fetchall()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="keep the run here, and use it if it is there")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if not (folder / "scores.csv").exists():
            progress(f"Recording {options.conversations:,} conversations")
            in_fresh_process(record, folder, options.conversations)
        with Audit(folder) as audit:
            indexing, began = seconds(audit.stats), time.perf_counter()
            with Viewer(folder) as viewer:
                starting = time.perf_counter() - began
                timings = time_queries(audit) | time_pages(viewer)
            rest = {
                "Baseline: the rare search by SQL `LIKE`": seconds(lambda: scan(folder), 3),
                "Indexing, once": indexing,
                "Starting the viewer": starting,
            }
            print_table(
                ["What", "ms"], [[name, f"{1000 * took:,.0f}"] for name, took in (timings | rest).items()]
            )
            slowest = max(timings.values())
            print_targets(
                [("The slowest page or query", f"{1000 * slowest:.0f} ms", "< 300 ms", slowest < 0.3)]
            )
            peaks = [
                [f"{len(audit.list(text=text)):,}", f"{in_fresh_process(export_peak, folder, text):.0f}"]
                for text in ("w100 ", None)
            ]
        print_table(["Conversations exported", "Peak memory, MB"], peaks)


if __name__ == "__main__":
    main()
