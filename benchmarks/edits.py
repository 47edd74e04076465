"""The share of a finished run that is paid for again after an edit, and how good the ranking then is."""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from evenhand import Panel, annotate
from evenhand.testing import PlantedOrder, ScriptedModel


def edits(texts, spare):
    """Each edit, as the versions of the file that follow the first."""
    return {
        "A typo": [[spare[0], *texts[1:]]],
        "A row added": [[spare[0], *texts]],
        "A row deleted": [texts[1:]],
        "Rows reversed": [texts[::-1]],
        "The last of five typos in turn": [[*spare[:count], *texts[count:]] for count in range(1, 6)],
        "Rows doubled": [texts + spare],
        "Half the rows deleted": [texts[::2]],
    }


async def trial(seed, size, noise, folder):
    """For each edit: the share paid again, and the ranking's Spearman with the truth."""
    planted = PlantedOrder.normal(2 * size, noise=noise, seed=seed)

    async def run(texts, out):
        model = ScriptedModel(planted)
        result = await annotate(texts, "political", panel=Panel.of(model), out=out, seed=seed, progress=False)
        scores = [row.bias_score for row in result.scores]
        return len(model.calls), spearmanr(scores, [planted.truth[text] for text in texts]).statistic

    texts, rows = planted.texts[:size], {}
    whole, _ = await run(texts, folder / "first")
    for name, versions in edits(texts, planted.texts[size:]).items():
        shutil.copytree(folder / "first", folder / name)
        for version in versions:
            calls, quality = await run(version, folder / name)
        rows[name] = calls / whole, quality
    return rows


def measure(options):
    trials = []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            trials.append(asyncio.run(trial(seed, options.texts, options.noise, Path(folder))))
    return {name: [each[name] for each in trials] for name in trials[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, metavar="DIR", help="A checkout of the release.")
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--noise", type=float, default=0.4)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--json", action="store_true", help="Print each seed's figures, not the table.")
    options = parser.parse_args()
    if options.json:
        print(json.dumps(measure(options)))
        return
    results = {"now": measure(options)}
    if options.release:
        environment = os.environ | {"PYTHONPATH": str(options.release.resolve())}
        command = [sys.executable, __file__, *sys.argv[1:], "--json"]
        results["release"] = json.loads(subprocess.check_output(command, env=environment))
    columns = [f"{what}, {who}" for what in ("Paid again (most)", "Spearman") for who in results]
    print(f"| Edit | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name in results["now"]:
        shares, qualities = np.transpose([each[name] for each in results.values()], (2, 0, 1))
        cells = [f"{row.mean():.1%} ({row.max():.1%})" for row in shares]
        print(f"| {name} | {' | '.join([*cells, *(f'{row.mean():.3f}' for row in qualities)])} |")


if __name__ == "__main__":
    main()
