"""CPU seconds that the default `debias` takes for each flagged BABE sentence, beside another checkout's.

The texts, which experts found biased, are explained first, and that is not timed. Loading the models is.
The two versions run at the same time, each on one thread.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.corpus import read_table, write_table
from evenhand.evaluation.datasets import babe
from evenhand.evaluation.rewrite_metrics import sample_texts
from support.report import print_table, progress


def cpu_seconds(checkout, command, folder):
    """What a command takes in a checkout's code, with the process that serves the chat model."""
    arguments = [command, folder / "texts.csv", "--bias", "political", "--out", folder]
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    before = sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, "-P", "-m", "evenhand", *arguments], env=environment, stdout=sys.stderr, check=True
    )
    return sum(os.times()[2:4]) - before


def measure(checkout, texts, folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "texts.csv", ["text"], [[text] for text in texts])
    cpu_seconds(checkout, "explain", folder)
    seconds = cpu_seconds(checkout, "debias", folder)
    statuses = read_table(folder / "debiased.csv").column("status")
    flagged = sum(status not in ("unchanged", "quoted") for status in statuses)
    return [flagged, statuses.count("rewritten"), f"{seconds / max(flagged, 1):.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--texts", type=int, default=8)
    parser.add_argument("--baseline", type=Path, help="A checkout of another version.")
    parser.add_argument("--out", type=Path, help="Keep the runs here. What it holds already is not timed.")
    options = parser.parse_args()
    biased = {text: label for text, label in babe(options.data, "test").items() if label}
    texts = sample_texts(biased, options.texts)
    checkouts = {"this": Path(__file__).parents[1], "baseline": options.baseline}
    progress(f"Rewriting {len(texts)} texts")
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        runs = {
            name: pool.submit(measure, checkout.resolve(), texts, Path(options.out or scratch, name))
            for name, checkout in checkouts.items()
            if checkout
        }
        rows = [[name, *run.result()] for name, run in runs.items()]
    print_table(["Version", "Flagged", "Rewritten", "CPU seconds a flagged sentence"], rows)


if __name__ == "__main__":
    main()
