"""Coverage of `validate`'s intervals on samples drawn where the panel is unsure, with and without weights."""

from functools import partial

import numpy as np
from scipy.special import expit

from evenhand.analysis import agreement
from evenhand.analysis.validation.draws import draw, probabilities_for

TEXTS, LABELS, DRAWS = 5000, 200, 300
MEASURES = {"F1": partial(agreement.f1, cut=0.5), "Alpha": partial(agreement.alpha_of_flags, cut=0.5)}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(-1, 3, TEXTS))
    labels = 1.0 * (rng.random(TEXTS) < chances)[:, None]
    unsure, even = probabilities_for(chances, LABELS), np.full(TEXTS, LABELS / TEXTS)
    print("| Sample | Measure | Coverage | Mean error | Mean width |")
    for title, probabilities, assumed in (
        ("Simple", even, even),
        ("Unsure, weighted", unsure, unsure),
        ("Unsure, not weighted", unsure, even),
    ):
        samples = [draw(probabilities, rng) for _ in range(DRAWS)]
        for name, measure in MEASURES.items():
            [truth] = measure(agreement.Sample.of(chances, labels), np.ones((1, TEXTS)))
            value, low, high = np.transpose(
                [
                    agreement.estimate(
                        measure, agreement.Sample.of(chances[at], labels[at]), (0, 1), 1 / assumed[at]
                    )
                    for at in samples
                ]
            )
            covered, width = np.mean((low <= truth) & (truth <= high)), np.mean(high - low)
            print(f"| {title} | {name} | {covered:.3f} | {value.mean() - truth:+.3f} | {width:.3f} |")
