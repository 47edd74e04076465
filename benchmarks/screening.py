"""GPT-4's published verdicts on BABE (Horych et al. 2025), replayed behind the `quick` readers."""

import argparse
import asyncio
import tempfile
from pathlib import Path

import numpy as np

from evenhand import ComparingReferee, Panel, annotate
from evenhand.analysis.metrics import bootstrap, f1
from evenhand.analysis.tables import Results
from evenhand.config.presets import local_panel
from evenhand.corpus import read_table
from evenhand.evaluation import datasets
from evenhand.evaluation.panels import sample
from evenhand.evaluation.readings import read, replayed_readers
from evenhand.testing import PlantedOrder, ScriptedModel

CAPS = (0.15, 0.2, 0.25, 0.3, 0.35)
"""Values of `max_calls`, as shares of the texts."""


async def run(texts, verdicts=None, **options):
    """The calls and the flags. A verdict is given as level 1 or 5."""
    model = ScriptedModel(
        PlantedOrder({text: 2 if biased else -2 for text, biased in (verdicts or {}).items()})
    )
    if verdicts:
        options |= {"panel": Panel([ComparingReferee("gpt", model)]), "protocol": "direct"}
    with tempfile.TemporaryDirectory() as out:
        result = await annotate(texts, "political", out=out, progress=False, **options)
    return len(model.calls), np.array([bool(row.is_biased) for row in result.scores])


def plot(rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    (_, all_calls, own), *screened = [(name, calls, value) for name, calls, (value, _, _) in rows]
    axes.plot(*np.transpose([row[1:] for row in screened]), marker=".", color="C0", label="Behind the screen")
    axes.plot(*screened[-1][1:], marker="o", markersize=9, color="C0")
    axes.plot(all_calls, own, "s", color="C1", label="GPT-4 on every text")
    axes.axhline(own, color="C1", linestyle=":")
    axes.set(xlabel="Calls to GPT-4 (the large dot is the default)", ylabel="F1 against the experts' labels")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("runs/eval"), help="where the readings are kept")
    parser.add_argument("--plot", type=Path, help="where to save the figure")
    options = parser.parse_args()

    table = read_table(options.data / "babe" / f"verdicts_{options.split}.csv")
    verdicts = {text: said == "1" for text, said in zip(*map(table.column, ("text", "gpt_4")), strict=True)}
    people = datasets.babe(options.data, options.split)
    people = sample({text: label for text, label in people.items() if text in verdicts}, options.sample)
    texts, labels = list(people), np.array([*people.values()])
    readings = await read(texts, "political", "quick", options.out)
    screen = replayed_readers(readings, local_panel("political").cut)

    async def row(name, seeds, **settings):
        runs = [await run(texts, seed=seed, **settings) for seed in range(seeds)]
        calls, flags = zip(*runs, strict=True)
        mean_f1 = bootstrap(
            lambda right, each: np.mean([f1(right, one) for one in each.T]), labels, np.transpose(flags)
        )
        return [name, round(np.mean(calls)), mean_f1]

    rows = [
        await row("GPT-4 on every text", 1, verdicts=verdicts),
        await row("The readers alone", 1, panel=screen),
    ]
    screened = {"verdicts": verdicts, "screen": screen}
    for share in CAPS if options.plot else ():
        rows.append(
            await row("Screened, capped", options.seeds, max_calls=round(share * len(texts)), **screened)
        )
    rows.append(await row("Screened", options.seeds, **screened))
    print(Results(f"{len(texts)} BABE sentences", ["Verdicts", "Calls", "F1"], rows))
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    asyncio.run(main())
