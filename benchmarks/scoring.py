"""Whether 95% intervals cover the truth, what adaptive tuples add, and how long a million judgements take."""

import argparse
import time

import numpy as np

from evenhand.analysis.tables import Cell, Results
from evenhand.scaling import Judgements, adaptive_round, design_tuples, fit_likelihood, score_items
from evenhand.scaling.ranks import spearman
from evenhand.testing.simulation import simulate_votes, true_scores

ITEMS = 1000
DESIGNS = {
    "random": (0, 1, 0.0),
    "half adaptive": (4, 1, 0.0),
    "3 votes, independent": (0, 3, 0.0),
    "3 votes, noise 60% shared": (0, 3, 0.6),
    "3 votes, identical": (0, 3, 1.0),
}
"""Adaptive rounds out of eight, votes on a tuple, and how much of their noise those votes share."""


def trial(noise: float, adaptive: int, votes: int, shared: float, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=ITEMS)
    tuples = design_tuples(ITEMS, (8 - adaptive) * ITEMS // 4, seed=seed)
    judgements = simulate_votes(tuples, truth, noise, rng, votes=votes, shared=shared)
    for _ in range(adaptive):
        tuples = adaptive_round(fit_likelihood(judgements), rng)
        judgements = Judgements.join(judgements, simulate_votes(tuples, truth, noise, rng))
    scores, errors = score_items(judgements, "mle")
    return [spearman(scores, truth), np.mean(abs(scores - true_scores(truth, noise)) < 1.96 * errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--judgements", type=int, default=1_000_000)
    options = parser.parse_args()

    rows: list[list[Cell]] = [
        [str(noise), name, *np.mean([trial(noise, *design, seed) for seed in range(options.seeds)], axis=0)]
        for noise in (0.25, 0.5, 1.0)
        for name, design in DESIGNS.items()
    ]
    print(Results(f"{ITEMS:,} items, 2N tuples", ["Noise SD", "Design", "Spearman", "Coverage"], rows), "\n")

    rng, items, rows = np.random.default_rng(0), options.judgements // 2, []
    truth = rng.normal(size=items)
    judgements = simulate_votes(design_tuples(items, options.judgements), truth, 0.5, rng)
    for method in ("count", "mle"):
        began = time.perf_counter()
        scores, _ = score_items(judgements, method)
        rows.append([method, time.perf_counter() - began, spearman(scores, truth)])
    print(
        Results(f"{len(judgements):,} judgements on {items:,} items", ["Method", "Seconds", "Spearman"], rows)
    )


if __name__ == "__main__":
    main()
