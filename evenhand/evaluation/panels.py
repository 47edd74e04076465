"""How well the local panels agree with people, with no label given to them."""

from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.analysis.metrics import auc, bootstrap, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.evaluation import datasets
from evenhand.scaling.ranks import spearman
from evenhand.workflows.annotation import annotate

T = TypeVar("T")
_MENTIONS = 40
"""Those sentences come from a few templates, so more of them would add little."""


async def evaluate_panel(
    data: Path, out: Path, preset: str, kinds: Sequence[str], size: int | None = None
) -> list[Results]:
    """Measure a preset on each kind of bias. A kind's runs share a folder, so no text is read twice."""
    if unknown := set(kinds) - set(KINDS):
        raise UsageError(f"There is no test set for {min(unknown)!r}; use {', '.join(KINDS)}.")
    rows = [row for kind in kinds async for row in _measure(data, out / kind, preset, kind, size)]
    return [Results(f"The {preset} panel", ["Data", "Bias", "Texts", "Measure", "Value"], rows)]


async def _measure(
    data: Path, out: Path, preset: str, kind: str, size: int | None
) -> AsyncIterator[list[Cell]]:
    async def run(texts: Iterable[str]) -> tuple[NDArray[Any], NDArray[Any]]:
        annotation = await annotate(list(texts), kind, preset=preset, out=out)
        if not annotation.complete:
            raise RunStopped(str(annotation.summary))
        scores = np.array([row.bias_score for row in annotation.scores], float)
        return scores, np.array([bool(row.is_biased) for row in annotation.scores])

    async def share_flagged(name: str, texts: Iterable[str]) -> list[Cell]:
        _, flagged = await run(texts)
        return [name, kind, len(flagged), "Share flagged", bootstrap(np.mean, flagged)]

    if kind == "gender":
        human = _sample(datasets.fsb(data, "test"), size)
        scores, _ = await run(human)
        yield ["FSB", kind, len(human), "Spearman", bootstrap(spearman, list(human.values()), scores)]
    else:
        name = "BABE" if kind == "political" else "ToxicBias"
        labelled = _sample(datasets.labelled(data, "test", kind), size)
        (scores, flagged), labels = await run(labelled), list(labelled.values())
        yield [name, kind, len(labels), "AUC", bootstrap(auc, labels, scores)]
        yield [name, kind, len(labels), "F1 of is_biased", bootstrap(f1, labels, flagged)]
        for share in (0.1, 0.9) if kind == "political" else ():
            yield await share_flagged(f"BABE, {share:.0%} biased", resample(labelled, share))
    mentions = _sample(datasets.mere_mentions(data, kind), _MENTIONS)
    yield await share_flagged("Unbiased mentions of a group", mentions)


def _sample(rows: dict[str, T], size: int | None) -> dict[str, T]:
    return dict(Random(0).sample(sorted(rows.items()), size)) if size and size < len(rows) else rows


def resample(labelled: dict[str, bool], share: float) -> list[str]:
    """The largest sample, without repeats, in which this share of the texts is biased."""
    random = Random(0)
    biased, neutral = ([text for text in labelled if labelled[text] is side] for side in (True, False))
    size = min(len(biased) / share, len(neutral) / (1 - share))
    sample = random.sample(biased, round(size * share)) + random.sample(neutral, round(size * (1 - share)))
    return random.sample(sample, len(sample))
