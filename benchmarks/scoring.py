"""The measurement model on simulated votes: its intervals, unequal referees, and a million judgements."""

import argparse
import math
import time

import numpy as np

from evenhand.analysis.tables import Results
from evenhand.scaling import Judgements, design_tuples, fit_model, score_items
from evenhand.scaling.ranks import spearman
from evenhand.scaling.selection import along_the_scale, near_the_cut
from evenhand.scaling.top_up import Group, top_up
from evenhand.testing.simulation import simulate_votes, true_scores
from evenhand.workflows.annotation.amounts import verdicts_for
from support.processes import in_fresh_process, peak_mb

ITEMS = 1000
DESIGNS = {
    "random": (0, 1, 0.0),
    "half adaptive": (4, 1, 0.0),
    "3 votes, independent": (0, 3, 0.0),
    "3 votes, noise 60% shared": (0, 3, 0.6),
    "3 votes, identical": (0, 3, 1.0),
}
"""Adaptive rounds out of eight, votes on a tuple, and how much of their noise those votes share."""
GOOD, NOISY, GUESSING = (1, 0, 0.5, 0), (1, 0, 1.0, 0), (0, 0, 1.0, 0)
LEANING, WRONG = (1, 0, 0.5, 1.5), (0, 1, 0, 0)
"""What a referee sees of the truth and of something else, its noise, and its lean to the first and last."""
PANELS = {
    "Three good": [GOOD] * 3,
    "Good, leaning and guessing": [GOOD, LEANING, GUESSING],
    "Two noisy, and one consistent but wrong": [NOISY, NOISY, WRONG],
}
CUT = 0.23
"""41% of the items are above it."""


def score_trial(noise, adaptive, votes, shared, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=ITEMS)
    tuples = design_tuples(ITEMS, (8 - adaptive) * ITEMS // 4, seed=seed)
    judgements = simulate_votes(tuples, truth, noise, rng, votes=votes, shared=shared)
    groups, is_open = [Group(np.arange(ITEMS), 2 * ITEMS, seed)], np.ones(ITEMS, bool)
    for _ in range(adaptive):
        sent = judgements.tuples
        tuples = top_up(groups, sent, sent[:0], is_open, level=None, fit=fit_model(judgements))
        judgements = Judgements.join(judgements, simulate_votes(tuples, truth, noise, rng))
    scores, errors = score_items(judgements, "model")
    return spearman(scores, truth), np.mean(abs(scores - true_scores(truth, noise)) < 1.96 * errors)


def scores(options):
    rows = [
        [str(noise), name, *np.mean([score_trial(noise, *design, seed) for seed in range(options.seeds)], 0)]
        for noise in (0.25, 0.5, 1.0)
        for name, design in DESIGNS.items()
    ]
    return Results(f"{ITEMS:,} items, 2N tuples", ["Noise SD", "Design", "Spearman", "Coverage"], rows)


def cut_trial(noise, count, seed):
    """Whether the cut's interval holds the true cut, and the error in the share of items above it."""
    rng = np.random.default_rng(seed)
    truth, levels = rng.normal(size=ITEMS), np.full((1, ITEMS), np.nan)
    votes = simulate_votes(design_tuples(ITEMS, 2 * ITEMS, seed=seed), truth, noise, rng)
    fit = fit_model(votes)
    for _ in range(3):
        unasked, step = np.flatnonzero(np.isnan(levels[0])), math.ceil(count / 3)
        items = (
            near_the_cut(fit, fit.cut, unasked, step, rng) if fit.cut else along_the_scale(fit, unasked, step)
        )
        levels[0, items] = np.round(3 + 1.5 * rng.normal(truth[items] - CUT, noise)).clip(1, 5)
        fit = fit_model(votes, verdicts=levels)
    low, high = fit.score_at(fit.cut.value + 1.96 * fit.cut.error * np.array([-1, 1]))
    # Scores are relative to the items at hand, and so is the true cut.
    [true_cut] = true_scores(np.array([(CUT - truth.mean()) / truth.std()]), noise / truth.std())
    return low < true_cut < high, np.mean(fit.strengths > fit.cut.value) - np.mean(truth > CUT)


def cut(options):
    rows = []
    for noise, count in ((0.5, verdicts_for(ITEMS)), (1.0, verdicts_for(ITEMS)), (1.0, 32)):
        covered, errors = np.transpose([cut_trial(noise, count, seed) for seed in range(options.cuts)])
        rows.append([str(noise), count, covered.mean(), errors.mean(), errors.std(ddof=1)])
    columns = ["Noise SD", "Verdicts", "Coverage", "Mean error in the share", "Its SD"]
    return Results(f"The cut, {options.cuts} times", columns, rows)


def panel_trial(panel, seed):
    rng = np.random.default_rng(seed)
    (truth, other), tuples, parts = (
        rng.normal(size=(2, ITEMS)),
        design_tuples(ITEMS, 2 * ITEMS, seed=seed),
        [],
    )
    for referee, (of_truth, of_other, noise, lean) in enumerate(panel):
        shown, rows = rng.permuted(tuples, axis=1), np.arange(len(tuples))
        seen = rng.normal(of_truth * truth[shown] + of_other * other[shown] + [lean, 0, 0, -lean], noise)
        picks = shown[rows, seen.argmax(axis=1)], shown[rows, seen.argmin(axis=1)]
        parts.append(Judgements(ITEMS, shown, *picks, np.full(len(rows), referee)))
    return [spearman(score_items(Judgements.join(*parts), method)[0], truth) for method in ("model", "mle")]


def referees(options):
    rows = [
        [name, *np.mean([panel_trial(panel, seed) for seed in range(options.seeds)], axis=0)]
        for name, panel in PANELS.items()
    ]
    return Results("Spearman when all three referees vote on each tuple", ["Referees", "model", "mle"], rows)


def timed(method, count):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=count // 2)
    judgements = simulate_votes(design_tuples(len(truth), count), truth, 0.5, rng)
    began = time.process_time()
    values, _ = score_items(judgements, method)
    return [method, time.process_time() - began, round(peak_mb()), spearman(values, truth)]


def speed(options):
    rows = [in_fresh_process(timed, method, options.judgements) for method in ("count", "mle", "model")]
    return Results(
        f"{options.judgements:,} judgements", ["Method", "CPU seconds", "Peak MB", "Spearman"], rows
    )


def main():
    parts = {part.__name__: part for part in (scores, cut, referees, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cuts", type=int, default=100)
    parser.add_argument("--judgements", type=int, default=1_000_000)
    options = parser.parse_args()
    for name in options.only:
        print(parts[name](options), "\n", flush=True)


if __name__ == "__main__":
    main()
