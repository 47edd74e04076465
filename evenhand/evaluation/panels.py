"""How well the local panels agree with people, with no label given to them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.analysis.metrics import auc, bootstrap, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.evaluation import datasets
from evenhand.scaling.ranks import spearman
from evenhand.workflows.annotation import annotate


async def evaluate_panel(data: Path, out: Path, preset: str, kinds: Sequence[str]) -> list[Results]:
    """Measure a preset on each kind of bias. A kind's runs share a folder, so no text is read twice."""
    if unknown := set(kinds) - set(KINDS):
        raise UsageError(f"There is no test set for {min(unknown)!r}; use {', '.join(KINDS)}.")

    async def run(texts: Iterable[str], kind: str) -> tuple[NDArray[Any], NDArray[Any]]:
        annotation = await annotate(list(texts), kind, preset=preset, out=out / kind)
        if not annotation.complete:
            raise RunStopped(str(annotation.summary))
        scores = np.array([row.bias_score for row in annotation.scores], float)
        return scores, np.array([bool(row.is_biased) for row in annotation.scores])

    rows: list[list[Cell]] = []
    for kind in kinds:
        if kind == "gender":
            human = datasets.fsb(data, "test")
            scores, _ = await run(human, kind)
            rows.append(
                ["FSB", kind, len(human), "Spearman", bootstrap(spearman, list(human.values()), scores)]
            )
            continue
        name, labelled = "BABE" if kind == "political" else "ToxicBias", datasets.labelled(data, "test", kind)
        (scores, flagged), labels = await run(labelled, kind), list(labelled.values())
        rows.append([name, kind, len(labels), "AUC", bootstrap(auc, labels, scores)])
        rows.append([name, kind, len(labels), "F1 of is_biased", bootstrap(f1, labels, flagged)])
        for share in (0.1, 0.9) if kind == "political" else ():
            _, flagged = await run(resample(labelled, share), kind)
            name = f"BABE, {share:.0%} biased"
            rows.append([name, kind, len(flagged), "Share flagged", bootstrap(np.mean, flagged)])
    return [Results(f"The {preset} panel", ["Data", "Bias", "Texts", "Measure", "Value"], rows)]


def resample(labelled: dict[str, bool], share: float) -> list[str]:
    """The largest sample, without repeats, in which this share of the texts is biased."""
    random = Random(0)
    biased, neutral = ([text for text in labelled if labelled[text] is side] for side in (True, False))
    size = min(len(biased) / share, len(neutral) / (1 - share))
    sample = random.sample(biased, round(size * share)) + random.sample(neutral, round(size * (1 - share)))
    return random.sample(sample, len(sample))
