"""How well the local panels agree with people, with no label given to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.analysis.metrics import Figure, auc, bootstrap, bootstrap_mean, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.evaluation import datasets
from evenhand.evaluation.readings import read
from evenhand.scaling.ranks import spearman
from evenhand.workflows.annotation import Annotation, annotate

T = TypeVar("T")
_SHARES = (0.1, 0.5, 0.9)
_MENTIONS = 40
"""Those sentences come from a few templates, so more of them would add little."""


async def evaluate_panel(
    data: Path, out: Path, preset: str, kinds: Sequence[str], size: int | None = None
) -> list[Results]:
    """Measure a preset on each kind of bias. A kind's runs share a folder, so no text is read twice."""
    if unknown := set(kinds) - set(KINDS):
        raise UsageError(f"There is no test set for {min(unknown)!r}; use {', '.join(KINDS)}.")
    ranking: list[list[Cell]] = []
    flagging: list[list[Cell]] = []
    for kind in kinds:
        if kind == "gender":
            human = sample(datasets.fsb(data, "test"), size)
            annotation = await _annotate(human, kind, preset, out)
            figures = await _ranking(spearman, human, annotation, kind, preset, out)
            ranking.append(["FSB", kind, len(human), "Spearman", *figures, None])
        for name, whole in datasets.held_out(data, kind).items():
            labelled = sample(whole, size)
            annotation = await _annotate(labelled, kind, preset, out)
            figures = await _ranking(auc, labelled, annotation, kind, preset, out)
            flags = bootstrap(f1, list(labelled.values()), _flags(annotation))
            ranking.append([name, kind, len(labelled), "AUC", *figures, flags])
            for share in _SHARES:
                texts = resample(labelled, share)
                rates = _rates(
                    [labelled[text] for text in texts], await _annotate(texts, kind, preset, out, "direct")
                )
                flagging.append([name, kind, *rates])
        if mentions := sample(datasets.mere_mentions(data, kind), _MENTIONS):
            rates = _rates(list(mentions.values()), await _annotate(mentions, kind, preset, out, "direct"))
            flagging.append(["Unbiased mentions", kind, *rates])
    ranked = ["Measure", "Scores", "Mean log-odds", "F1 of is_biased"]
    flagged = ["True share", "True positive rate", "False positive rate", "Share flagged", "Estimated share"]
    return [
        Results(f"The {preset} panel", ["Data", "Bias", "Texts", *ranked], ranking),
        Results("Its flags, by the share that is biased", ["Data", "Bias", "Texts", *flagged], flagging),
    ]


async def _annotate(
    texts: Iterable[str], kind: str, preset: str, out: Path, protocol: str = "quorum"
) -> Annotation:
    """Readers give the same flags under either protocol, and `direct` takes less time."""
    annotation = await annotate(list(texts), kind, preset=preset, protocol=protocol, out=out / kind)
    if not annotation.complete:
        raise RunStopped(str(annotation.summary))
    return annotation


async def _ranking(
    metric: Callable[..., float],
    people: Mapping[str, float],
    ours: Annotation,
    kind: str,
    preset: str,
    out: Path,
) -> list[Figure]:
    """The metric of our scores, and of the plain mean of the readers' log-odds."""
    readings = await read(people, kind, preset, out)
    means = [fmean(readings[text].values()) for text in people]
    scores = np.array([row.bias_score for row in ours.scores], float)
    return [bootstrap(metric, list(people.values()), each) for each in (scores, means)]


def _flags(annotation: Annotation) -> NDArray[np.bool_]:
    return np.array([bool(row.is_biased) for row in annotation.scores])


def _rates(labels: Sequence[bool], annotation: Annotation) -> list[Cell]:
    flags, is_biased, estimate = _flags(annotation), np.array(labels), annotation.summary.cut.biased
    return [
        len(labels),
        fmean(labels),
        bootstrap_mean(flags[is_biased]),
        bootstrap_mean(flags[~is_biased]),
        float(flags.mean()),
        Figure(estimate.value, estimate.low, estimate.high) if estimate else None,
    ]


def sample(rows: dict[str, T], size: int | None) -> dict[str, T]:
    return dict(Random(0).sample(sorted(rows.items()), size)) if size and size < len(rows) else rows


def resample(labelled: dict[str, bool], share: float) -> list[str]:
    """The largest sample, without repeats, in which this share of the texts is biased."""
    random = Random(0)
    biased, neutral = ([text for text in labelled if labelled[text] is side] for side in (True, False))
    size = min(len(biased) / share, len(neutral) / (1 - share))
    sample = random.sample(biased, round(size * share)) + random.sample(neutral, round(size * (1 - share)))
    return random.sample(sample, len(sample))
