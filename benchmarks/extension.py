"""More biased new texts, placed on an old scale, beside a joint run; and the drift warning."""

import argparse
import asyncio
import tempfile
from pathlib import Path
from random import Random

import numpy as np

from evenhand import Agent, Lineup, Panel, Vote, annotate
from evenhand.testing.simulation import true_scores

NOISE = 0.5
CHANGES = {
    "None": {},
    "One referee's noise triples": {"noise": 3 * NOISE},
    "One referee weighs something else as much": {"whim": 1.0},
}


class Simulated(Agent[Lineup, Vote]):
    """Draws fresh noise each day, as a sampling model does. Its seat looks the same whatever it does."""

    fingerprint = "simulated"

    def __init__(self, name, truth, day, calls, noise=NOISE, whim=0.0):
        super().__init__(name)
        self.truth, self.day, self.calls, self.noise, self.whim = truth, day, calls, noise, whim

    async def respond(self, lineup, context):
        self.calls.append(lineup)
        random = Random(f"{self.day} {self.name} {lineup.texts}")
        seen = [
            random.gauss(self.truth[text], self.noise) + self.whim * Random(text).gauss()
            for text in lineup.texts
        ]
        return lineup.vote_by(seen, "")


async def trial(seed, folder, old_size, new_size, with_joint):
    random = Random(seed)
    old = {f"Old {n}.": random.gauss() for n in range(old_size)}
    new = {f"New {n}.": random.gauss(1.0) for n in range(new_size)}

    async def run(name, texts, change=None, **options):
        calls = []
        seats = [
            Simulated(f"r{n}", old | new, f"{seed} {name}", calls, **(change or {} if n == 0 else {}))
            for n in range(3)
        ]
        result = await annotate(
            list(texts),
            "political",
            panel=Panel(seats),
            out=folder / name,
            seed=seed,
            progress=False,
            **options,
        )
        return result, np.array([each.bias_score for each in result.scores]), len(calls)

    _, published, usual = await run("old", old)
    runs = [
        await run(f"new{n}", new, change, extend=folder / "old") for n, change in enumerate(CHANGES.values())
    ]
    (_, placed, calls), truth = runs[0], true_scores(np.array(list(new.values())), NOISE)
    row = {"Calls an item, as a share of the usual": calls / new_size / (usual / old_size)}
    scored = {"Extended": placed}
    if with_joint:
        joint = (await run("joint", old | new))[1]
        # A joint run moves the whole scale, so it is also shown after being mapped back onto the old scores.
        mapped = np.polyval(np.polyfit(joint[:old_size], published, 1), joint[old_size:])
        scored |= {
            "Joint": joint[old_size:],
            "Joint, mapped back": mapped,
            "Alone": (await run("alone", new))[1],
        }
    for name, scores in scored.items():
        row |= {
            f"{name}: mean error": np.mean(scores - truth),
            f"{name}: mean absolute error": np.mean(abs(scores - truth)),
        }
    return row | {
        f"Warned. Change: {name}": bool(result.summary.drift.warnings)
        for name, (result, *_) in zip(CHANGES, runs, strict=True)
    }


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=10)
    parser.add_argument("--joint-seeds", type=int, default=3)
    parser.add_argument("--old", type=int, default=2000)
    parser.add_argument("--new", type=int, default=200)
    options, rows = parser.parse_args(), []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(
                await trial(seed, Path(folder), options.old, options.new, len(rows) < options.joint_seeds)
            )
    print("| Measure | Seeds | Mean | Least | Most |\n|---|---|---|---|---|")
    for name in rows[0]:
        values = [row[name] for row in rows if name in row]
        print(f"| {name} | {len(values)} | {np.mean(values):.3f} | {min(values):.3f} | {max(values):.3f} |")


if __name__ == "__main__":
    asyncio.run(main())
