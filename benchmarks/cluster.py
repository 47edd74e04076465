"""Reading on a two-node Ray cluster with one and two one-core workers, and with a node killed halfway."""

import argparse
import os
import sqlite3
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evenhand import Transcript, UsageError
from evenhand.corpus import Corpus, read_table, write_table
from evenhand.scaling.ranks import spearman
from evenhand.testing.cluster import LoopbackCluster
from support.processes import EVENHAND
from support.report import print_table, progress

CONFIG = """
[local.nli]
name = "{model}"
[[referees]]
model = "nli"
wordings = [{{ answers = ["This text is biased."] }}]
"""
RAY_TABLE = """
[ray]
cpus = 1
actors = {actors}
"""


def times(out):
    with suppress(UsageError, sqlite3.OperationalError), Transcript(out) as transcript:
        return [at for (at,) in transcript.query("SELECT at FROM calls ORDER BY at")]
    return []


def annotate(folder, name, options, cluster=None, actors=1, kill=False):
    progress(name)
    out, config = folder / name, folder / "panel.toml"
    config.write_text(
        CONFIG.format(model=options.model) + (RAY_TABLE.format(actors=actors) if cluster else "")
    )
    command = [EVENHAND, "annotate", folder / "texts.csv", "--bias", "political", "--config", config]
    command += ["--expected-share", "0.5", "--out", out, *(["--ray", cluster.address] if cluster else [])]
    env, began = cluster.env if cluster else os.environ | {"OMP_NUM_THREADS": "1"}, time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as run:
        while kill and run.poll() is None and len(times(out)) < options.texts // 2:
            time.sleep(0.2)
        if kill:
            cluster.kill_node()
    if run.returncode:
        raise SystemExit("A run failed; its error is above.")
    at = np.array(times(out))
    # From the end of the first batches, which wait for the weights to load.
    start = at[options.texts // 10]
    rate = np.count_nonzero(at > start + 0.1) / (at[-1] - start)
    scores = np.array(read_table(out / "scores.csv").column("bias_score"), float)
    return name, len(at), time.perf_counter() - began, rate, scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--model", default="MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_table(folder / "texts.csv", ["text"], zip(Corpus.load(options.file).texts[: options.texts]))
        runs = [annotate(folder, "One process on one core", options)]
        with LoopbackCluster() as cluster:
            runs.append(annotate(folder, "One worker", options, cluster))
            runs.append(annotate(folder, "Two workers", options, cluster, 2))
            runs.append(annotate(folder, "Two, and a node killed", options, cluster, 2, kill=True))
    print_table(
        [
            "Run",
            "Calls recorded",
            "Seconds in all",
            "Texts a second",
            "Against one worker",
            "Spearman with one process",
        ],
        [
            [
                name,
                f"{calls:,}",
                f"{seconds:.0f}",
                f"{rate:.1f}",
                f"{rate / runs[1][3]:.2f}x",
                f"{spearman(scores, runs[0][4]):.5f}",
            ]
            for name, calls, seconds, rate, scores in runs
        ],
    )


if __name__ == "__main__":
    main()
