"""What an edit to a finished run costs and how good the ranking then is, beside starting in a new folder."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from evenhand import Panel, Transcript, annotate
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel
from support.report import print_table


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


async def trial(seed, size, noise, groups, folder):
    """For each edit: calls as a share of the first run's, then Spearman, in its folder and in a new one."""
    planted = PlantedOrder.normal(2 * size, noise=noise, seed=seed)
    # The first spare texts stand for typos in the first texts, and so share their groups.
    group_of = {text: number % size % (groups or 1) for number, text in enumerate(planted.texts)}

    async def run(texts, out):
        model = ScriptedModel(planted)
        source, options = texts, {}
        if groups:
            source, options = folder / "texts.csv", {"within": "group"}
            write_table(source, ["text", "group"], ([text, str(group_of[text])] for text in texts))
        result = await annotate(
            source, "political", panel=Panel.of(model), out=out, seed=seed, progress=False, **options
        )
        scores = [row.bias_score for row in result.scores]
        return len(model.calls), spearmanr(scores, [planted.truth[text] for text in texts]).statistic

    texts, rows = planted.texts[:size], {}
    whole, _ = await run(texts, folder / "first")
    for name, versions in edits(texts, planted.texts[size:]).items():
        shutil.copytree(folder / "first", folder / name)
        for version in versions:
            calls, quality = await run(version, folder / name)
        new_calls, new_quality = await run(versions[-1], folder / f"{name}, new")
        rows[name] = calls / whole, new_calls / whole, quality, new_quality
    return rows


async def growth(size, noise, folder):
    """The MB that a first run takes, that a typo adds to it, and that resuming the edited run adds."""
    planted = PlantedOrder.normal(size + 1, noise=noise, seed=0)
    *texts, spare = planted.texts
    edited, sizes = [spare, *texts[1:]], [0]
    for version in (texts, edited, edited):
        panel = Panel.of(ScriptedModel(planted))
        await annotate(version, "political", panel=panel, out=folder, progress=False)
        sizes.append(sum(file.stat().st_size for file in folder.glob("transcript.sqlite*")))
    return np.diff(sizes) / 1e6


def print_growth(options):
    with tempfile.TemporaryDirectory() as folder:
        sizes = asyncio.run(growth(options.size_at, options.noise, Path(folder)))
        with Transcript(folder) as transcript:
            sql = """SELECT kind, count(*), sum(length(body)) FROM entries WHERE run = ?
                GROUP BY kind ORDER BY 3 DESC"""
            kinds = transcript.query(sql, transcript.runs()[-1].id)
    print_table(
        ["Texts", "First run, MB", "Added by a typo, MB", "Added by resuming, MB"],
        [[f"{options.size_at:,}", *(f"{size:.2f}" for size in sizes)]],
    )
    rows = [[kind, f"{events:,}", f"{stored / 1e6:.3f}"] for kind, events, stored in kinds]
    print_table(["The edited run's events", "Count", "Bodies, MB"], rows)


def measure(options):
    trials = []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            trials.append(
                asyncio.run(trial(seed, options.texts, options.noise, options.within, Path(folder)))
            )
    return {name: [each[name] for each in trials] for name in trials[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--noise", type=float, default=0.4)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--within", type=int, metavar="GROUPS", help="Compare texts only within groups.")
    parser.add_argument("--size-at", type=int, metavar="TEXTS", help="Measure the transcript's size instead.")
    options = parser.parse_args()
    if options.size_at:
        print_growth(options)
        return
    rows = []
    for name, trials in measure(options).items():
        paid, new_paid, quality, new_quality = np.mean(trials, axis=0)
        rows.append([name, f"{paid:.1%}", f"{new_paid:.1%}", f"{quality:.3f}", f"{new_quality:.3f}"])
    print_table(["Edit", "Paid again", "In a new folder", "Spearman", "In a new folder"], rows)


if __name__ == "__main__":
    main()
