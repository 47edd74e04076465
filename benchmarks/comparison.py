"""Coverage and width of `compare`'s intervals in simulation and on a real run, and its time on many rows."""

import argparse
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np

from evenhand import Agent, Panel, Passage, Reading, ReadingReferee, annotate_sync, compare
from evenhand.analysis.comparison.inference import difference, estimate_mean
from evenhand.analysis.metrics import level_for
from evenhand.corpus import read_table, write_table
from evenhand.corpus.labels import read_labels
from evenhand.testing.simulation import leaning_panel

METHODS = ("Panel alone", "Labels alone", "Corrected")


def means(labels, scores, cut, clusters):
    flags = (scores > cut).astype(float)
    inputs = ((flags, clusters), (labels, clusters), (labels, clusters, scores))
    return [estimate_mean(*each, is_share=True) for each in inputs]


def simulate(draws):
    print("| Texts | Method | Coverage | Mean width |")
    for title, size, is_told in (
        ("Independent", 1, True),
        ("In clusters of 10", 10, True),
        ("The same, not told", 10, False),
    ):
        found = []
        for seed in range(draws):
            groups = leaning_panel(np.random.default_rng(seed), size)
            a, b = (
                means(labels, scores, 0, clusters if is_told else 1000 * side + np.arange(len(labels)))
                for side, (labels, scores, clusters) in enumerate(groups)
            )
            found.append(list(map(difference, a, b)))
        _, low, high = np.transpose(found)
        for method, covered, width in zip(METHODS, (low <= 0) & (high >= 0), high - low, strict=True):
            print(f"| {title} | {method} | {covered.mean():.3f} | {width.mean():.3f} |")


def resample(folder, by, label_column, draws):
    """Hide all but 200 random labels, and see whether the intervals hold the answer from all of them."""
    table = read_table(folder / "scores.csv")
    labels, scores = (
        np.array(read_labels(table, label_column), float),
        np.array(table.column("bias_score"), float),
    )
    cut, groups = scores[~np.array(read_labels(table, "is_biased"))].max(), np.array(table.column(by))
    rows = [np.flatnonzero((groups == name) & ~np.isnan(labels)) for name in sorted(set(groups) - {""})]
    pairs, found = list(combinations(range(len(rows)), 2)), []
    truth = np.array([labels[rows[a]].mean() - labels[rows[b]].mean() for a, b in pairs])
    for seed in range(draws):
        sample = np.random.default_rng(seed).choice(np.concatenate(rows), 200, replace=False)
        known = np.where(np.isin(np.arange(len(labels)), sample), labels, np.nan)
        each = [means(known[at], scores[at], cut, at) for at in rows]
        found.append(
            [
                [difference(x, y, level_for(len(pairs))) for x, y in zip(each[a], each[b], strict=True)]
                for a, b in pairs
            ]
        )
    value, low, high = np.transpose(found, (3, 2, 0, 1))
    print(
        f"{sum(map(len, rows))} texts\n| Method | All covered | Mean width | RMS error | Worth, in labels |"
    )
    for method, gaps, lows, highs in zip(METHODS, value, low, high, strict=True):
        covered, width = ((lows <= truth) & (truth <= highs)).all(axis=1).mean(), (highs - lows).mean()
        worth = 200 * ((high[1] - low[1]).mean() / width) ** 2
        error = np.sqrt(np.mean((gaps - truth) ** 2))
        print(f"| {method} | {covered:.3f} | {width:.3f} | {error:.3f} | {worth:.0f} |")


class Numbers(Agent[Passage, Reading]):
    async def respond(self, passage, context):
        return Reading(score=int(passage.text.split()[1]) * 7919 % 1000)


def speed(rows):
    import pandas

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(
            folder / "in.csv",
            ["text", "outlet", "article"],
            ([f"Text {n}", n % 5, n // 50] for n in range(rows)),
        )
        write_table(
            folder / "gold.csv",
            ["text", "label"],
            ([f"Text {n}", n * 7919 % 1000 > 600] for n in range(0, rows, 97)),
        )
        panel = Panel([ReadingReferee(Numbers("reader"))])
        annotate_sync(
            folder / "in.csv", "political", panel=panel, protocol="direct", expected_share=0.4, out=folder
        )
        began = time.perf_counter()
        compare(folder, "outlet", gold=folder / "gold.csv", group_column="article")
        middle = time.perf_counter()
        pandas.read_csv(folder / "scores.csv").groupby("outlet")["bias_score"].agg(["mean", "sem"])
        print(f"{rows:,} rows: compare {middle - began:.1f} s; pandas {time.perf_counter() - middle:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="An annotation of babe/test.csv.")
    parser.add_argument("--rows", type=int, help="Time it on this many rows.")
    arguments = parser.parse_args()
    if arguments.run:
        resample(arguments.run, "type", "label_bias", 200)
    elif arguments.rows:
        speed(arguments.rows)
    else:
        simulate(500)
