"""Quality against calls for every protocol, with simulated referees, through the real engine."""

import argparse
import asyncio
import tempfile
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr

from evenhand import ComparingReferee, LLMJudge, Panel, annotate
from evenhand.analysis.tables import Cell, Results
from evenhand.testing import PlantedOrder, ScriptedModel

DEFAULT = 2
TUPLES_PER_ITEM = {"quorum": (1, 2, 4), "umad": (0.5, 1, 2), "debate": (0.5, 1, 2), "direct": (DEFAULT,)}


async def run(protocol: str, per_item: float, items: int, noise: float, seed: int) -> tuple[int, float]:
    truth = PlantedOrder.normal(items, seed=seed).truth
    models = [ScriptedModel(PlantedOrder(truth, noise=noise, seed=f"{seed} {seat}")) for seat in range(4)]
    referees = [ComparingReferee(name, model) for name, model in zip("abc", models, strict=False)]
    panel = Panel(referees, LLMJudge("judge", models[-1]))
    with tempfile.TemporaryDirectory() as out:
        annotation = await annotate(
            list(truth),
            "political",
            panel=panel,
            protocol=protocol,
            tuples_per_item=per_item,
            seed=seed,
            out=out,
            progress=False,
        )
    # A text whose tuples were all discarded is put in the middle.
    scores = [row.bias_score or 0.0 for row in annotation.scores]
    return sum(len(model.calls) for model in models), spearmanr(scores, list(truth.values())).statistic


def plot(points: dict[tuple[str, float], tuple[float, float]], path: Path, title: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for protocol, settings in TUPLES_PER_ITEM.items():
        [line] = axes.plot(
            *zip(*(points[protocol, x] for x in settings), strict=True), marker=".", label=protocol
        )
        axes.plot(*points[protocol, DEFAULT], marker="o", markersize=9, color=line.get_color())
    axes.set(
        title=title, xlabel="Model calls (large dots are the defaults)", ylabel="Spearman with the truth"
    )
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--noise", type=float, default=0.5)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="where to save the figure")
    options = parser.parse_args()

    points = {}
    for protocol, settings in TUPLES_PER_ITEM.items():
        for per_item in settings:
            runs = [
                await run(protocol, per_item, options.items, options.noise, seed)
                for seed in range(options.seeds)
            ]
            points[protocol, per_item] = (
                fmean(calls for calls, _ in runs),
                fmean(quality for _, quality in runs),
            )
    title = f"{options.items:,} items, referee noise SD {options.noise}"
    rows: list[list[Cell]] = [
        [protocol, str(x), round(calls), quality] for (protocol, x), (calls, quality) in points.items()
    ]
    print(Results(title, ["Protocol", "Tuples per item", "Calls", "Spearman"], rows))
    if options.plot:
        plot(points, options.plot, title)


if __name__ == "__main__":
    asyncio.run(main())
