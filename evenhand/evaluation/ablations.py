"""UMAD's tables 4 and 5: what the explainer's labels do to the rewriting."""

from pathlib import Path

from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped
from evenhand.evaluation import datasets
from evenhand.evaluation.rewrite_metrics import METRICS, RewriteScorer, sample_texts
from evenhand.evaluation.rewriting import rewrite_sample
from evenhand.runs.estimate import Estimate
from evenhand.workflows.annotation.api import Annotate
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.debiasing import estimate_untrained
from evenhand.workflows.options import AnnotateOptions, DebiasOptions
from evenhand.workflows.training import train
from evenhand.workflows.training.targets import BANDS, Band, TooFewTexts

_LABELS: dict[str, tuple[str, Band | None]] = {
    "Each text rated alone": ("direct", None),
    "Best-Worst Scaling": ("quorum", None),
    **{f"Best-Worst Scaling, {band} band": ("quorum", band) for band in BANDS},
}


async def evaluate_labels(
    scorer: RewriteScorer,
    data: Path,
    out: Path,
    kind: str,
    *,
    size: int,
    encoder: str,
    epochs: int | None,
    annotating: AnnotateOptions,
    debiasing: DebiasOptions,
    train_on: int | None = None,
) -> list[Results]:
    """Train an explainer on each way of labelling the panel's scores, and measure its rewrites."""
    texts, folder = _training_texts(data, kind, train_on), out / f"labels-{kind}"
    rows: list[list[Cell]] = []
    annotated = None
    for name, (protocol, band) in _LABELS.items():
        if annotated != protocol:
            annotation = await Annotate(texts, kind, annotating.replace(out=folder, protocol=protocol)).run()
            if not annotation.complete:
                raise RunStopped(str(annotation.summary))
            annotated = protocol
        explainer = folder / f"explainer-{band or protocol}"
        try:
            training = await train(folder / SCORES, out=explainer, band=band, encoder=encoder, epochs=epochs)
        except TooFewTexts:
            rows.append([name, "Too few", *[None] * len(METRICS)])
            continue
        rewrites = await rewrite_sample(scorer.sample(size), kind, explainer, out, debiasing)
        scores = await scorer.score(rewrites)
        rows.append([name, training.trained_on, *scores.figures])
    title = f"Explainers from other labels, on {len(scorer.sample(size))} texts with {kind} bias or none"
    return [Results(title, ["Labels", "Trained on", *METRICS], rows)]


async def estimate_labels(
    data: Path,
    out: Path,
    kind: str,
    size: int,
    annotating: AnnotateOptions,
    debiasing: DebiasOptions,
    train_on: int | None,
) -> Estimate:
    texts, test = _training_texts(data, kind, train_on), datasets.labelled(data, "test", kind)
    steps = [
        await Annotate(
            texts, kind, annotating.replace(out=out / f"labels-{kind}", protocol=protocol)
        ).estimate()
        for protocol in dict(_LABELS.values())
    ]
    share, debiasing = sum(test.values()) / len(test), debiasing.replace(out=out / f"rewriting-{kind}")
    rewrites = await estimate_untrained(sample_texts(test, size), kind, share, debiasing)
    note = (
        f"Up to {len(_LABELS)} explainers each pay for rewrites; those that blame the same words share them."
    )
    return Estimate.total([*steps, *[rewrites] * len(_LABELS)], note)


def _training_texts(data: Path, kind: str, size: int | None) -> list[str]:
    labelled = datasets.labelled(data, "train", kind)
    return list(labelled) if size is None else sample_texts(labelled, size)
