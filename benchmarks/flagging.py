"""How far the seed alone moves the share flagged, and what a screen that is pure noise does to a run."""

import argparse
import asyncio
import tempfile

import numpy as np

from evenhand import ComparingReferee, Panel, annotate
from evenhand.analysis.metrics import f1
from evenhand.analysis.tables import Results
from evenhand.evaluation.readings import replayed_readers
from evenhand.scaling.ranks import spearman
from evenhand.testing import PlantedOrder, ScriptedModel

SHARE = 0.41


async def run(truth, noise, seed, **options):
    """Calls, the share flagged, F1 and Spearman, with a referee that rates as noisily as it votes."""
    model = ScriptedModel(PlantedOrder(truth, noise=noise, seed=seed))
    panel = Panel([ComparingReferee("referee", model)])
    with tempfile.TemporaryDirectory() as out:
        result = await annotate(
            list(truth), "political", panel=panel, seed=seed, out=out, progress=False, **options
        )
    values = np.array([*truth.values()])
    scores, flagged = np.array([(row.bias_score, row.is_biased) for row in result.scores], float).T
    return len(model.calls), flagged.mean(), f1(values > 0, flagged), spearman(scores, values)


async def seeds(truth, options):
    rows = []
    for noise in (0.5, 1.0):
        calls, shares, *_ = np.transpose([await run(truth, noise, seed) for seed in range(options.seeds)])
        rows.append(
            [str(noise), int(calls.max()), shares.mean(), shares.std(ddof=1), shares.min(), shares.max()]
        )
    title = f"Share flagged over {options.seeds} seeds, where the truth is {SHARE}"
    return Results(title, ["Noise SD", "Calls", "Mean", "SD", "Least", "Most"], rows)


async def screen(truth, options):
    rows = []
    for protocol in ("quorum", "direct"):
        for is_screened in (False, True):
            runs = []
            for seed in range(options.screens):
                rng = np.random.default_rng(seed)
                noise = {text: dict(zip("abc", rng.normal(size=3).tolist(), strict=True)) for text in truth}
                readers = replayed_readers(noise) if is_screened else None
                runs.append(await run(truth, 0.5, seed, protocol=protocol, screen=readers))
            calls, _, *quality = np.mean(runs, axis=0)
            rows.append([protocol, "Pure noise" if is_screened else "None", round(calls), *quality])
    return Results(
        f"Means of {options.screens} seeds", ["Protocol", "Screen", "Calls", "F1", "Spearman"], rows
    )


async def main():
    parts = {part.__name__: part for part in (seeds, screen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--screens", type=int, default=2)
    options = parser.parse_args()
    truth = PlantedOrder.normal(options.texts).truth
    cut = np.quantile([*truth.values()], 1 - SHARE)
    for name in options.only:
        print(
            await parts[name]({text: value - cut for text, value in truth.items()}, options), "\n", flush=True
        )


if __name__ == "__main__":
    asyncio.run(main())
