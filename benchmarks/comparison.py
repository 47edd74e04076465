"""Coverage and width of `compare`'s intervals in simulation and on a real run, and its time on many rows."""

import argparse
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np

from evenhand import Agent, Panel, Passage, Reading, ReadingReferee, annotate_sync, compare
from evenhand.analysis.comparison.inference import difference, estimate_mean
from evenhand.analysis.comparison.regression import Control, Regression
from evenhand.analysis.metrics import level_for
from evenhand.analysis.validation import draws as sampling
from evenhand.corpus import read_table, write_table
from evenhand.corpus.labels import read_labels
from evenhand.testing.simulation import confounded_outlets, leaning_panel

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


def simulate_controls(draws):
    print(
        "| Case | Corrected, with the control | Labels alone | No control | Panel alone, with the control |"
    )
    for title, term, size, weighted in (
        ("Gap", "outlets", 1, False),
        ("Gap, clusters of 10", "outlets", 10, False),
        ("Gap, weighted sample", "outlets", 1, True),
        ("Trend", "years", 1, False),
        ("Trend, clusters of 10", "years", 10, False),
        ("Trend, weighted sample", "years", 1, True),
    ):
        found = []
        for seed in range(draws):
            texts = confounded_outlets(np.random.default_rng(seed), size, weighted=weighted)
            held, plain = (
                Regression(term, getattr(texts, term)[:, None], controls, texts.clusters)
                for controls in ([Control("topic", texts.topics, is_category=True)], [])
            )
            fits = (
                held.fit(texts.labels, texts.scores, texts.weights),
                held.fit(texts.labels, None, texts.weights),
                plain.fit(texts.labels, texts.scores, texts.weights),
                held.fit((texts.scores > 0).astype(float)),
            )
            found.append([fit.interval(np.ones(1)) for fit in fits])
        _, low, high = np.transpose(found)
        cells = zip(((low <= 0) & (high >= 0)).mean(axis=1), (high - low).mean(axis=1), strict=True)
        print(f"| {title} |", *(f"{covered:.3f}, {width:.3f} |" for covered, width in cells))


def simulate_weighted(draws):
    """Two equally biased groups, with labels drawn more often where the panel is unsure."""
    found = []
    for seed in range(draws):
        rng, rows = np.random.default_rng(seed), np.arange(1000)
        bias = rng.normal(size=1000)
        scores = np.tanh(bias - 0.3 + rng.normal(0, 0.5, 1000) + 0.45 * (rows < 500))
        chances = 4 - 3 * np.abs(scores)
        chances *= 0.2 / chances.mean()
        labels = np.where(rng.random(1000) < chances, bias > 0.3, np.nan)
        a, b = (
            estimate_mean(labels[at], at, scores[at], is_share=True, weights=1 / chances[at])
            for at in np.split(rows, 2)
        )
        found.append(difference(a, b))
    _, low, high = np.transpose(found)
    covered = np.mean((low <= 0) & (high >= 0))
    print(f"| Weighted sample | Corrected | {covered:.3f} | {np.mean(high - low):.3f} |")


def predictors(folder, label_column):
    """How well a line through each predictor gives a text's label, when fitted without that text."""
    table = read_table(folder / "scores.csv")
    labels = np.array(read_labels(table, label_column), float)
    known = ~np.isnan(labels)
    for names in ([], ["bias_score"], ["p_biased"], ["bias_score", "p_biased"]):
        design = np.array([np.ones(len(labels)), *map(table.column, names)], float).T[known]
        hat = design @ np.linalg.pinv(design)
        errors = (labels[known] - hat @ labels[known]) / (1 - hat.diagonal())
        print(f"{' and '.join(names) or 'None'}: mean squared error {np.mean(errors**2):.4f}")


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
    pool, weights = np.concatenate(rows), np.ones(len(labels))
    weights[pool] = 1 / sampling.probabilities_for(np.array(table.column("p_biased"), float)[pool], 200)
    for seed in range(draws):
        sample = np.random.default_rng(seed).choice(np.concatenate(rows), 200, replace=False)
        known = np.where(np.isin(np.arange(len(labels)), sample), labels, np.nan)
        each = [means(known[at], scores[at], cut, at) for at in rows]
        rng, favoured = np.random.default_rng(seed), np.full(len(labels), np.nan)
        drawn = pool[sampling.draw(1 / weights[pool], rng)]
        favoured[drawn] = labels[drawn]
        for own, at in zip(each, rows, strict=True):
            own.append(estimate_mean(favoured[at], at, scores[at], is_share=True, weights=weights[at]))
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
    for method, gaps, lows, highs in zip(
        (*METHODS, "Corrected, with --unsure"), value, low, high, strict=True
    ):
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
            ["text", "outlet", "article", "topic", "words", "date"],
            (
                [
                    f"Text {n}",
                    n % 5,
                    n // 50,
                    f"t{n * n % 4001}",
                    n % 41,
                    f"March {n % 28 + 1}, {2000 + n % 23}",
                ]
                for n in range(rows)
            ),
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
        for options in (
            {},
            {"controls": ["topic", "words"]},
            {"controls": ["topic", "words"], "trend": "date"},
        ):
            began = time.process_time()
            compare(folder, "outlet", gold=folder / "gold.csv", group_column="article", **options)
            print(f"{rows:,} rows: compare {options} {time.process_time() - began:.1f} s of CPU")
        began = time.process_time()
        pandas.read_csv(folder / "scores.csv").groupby("outlet")["bias_score"].agg(["mean", "sem"])
        print(f"pandas {time.process_time() - began:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="An annotation of babe/test.csv.")
    parser.add_argument("--predictors", type=Path, help="An annotation of rows of babe/train.csv.")
    parser.add_argument("--rows", type=int, help="Time it on this many rows.")
    arguments = parser.parse_args()
    if arguments.run:
        resample(arguments.run, "type", "label_bias", 200)
    elif arguments.predictors:
        predictors(arguments.predictors, "label_bias")
    elif arguments.rows:
        speed(arguments.rows)
    else:
        simulate(500)
        simulate_weighted(500)
        simulate_controls(500)
