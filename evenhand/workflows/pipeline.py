"""`evenhand run`: from an unlabelled file to neutral text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from evenhand.compute import WORKER
from evenhand.compute.sources import find_source
from evenhand.core.errors import UsageError
from evenhand.corpus import Source
from evenhand.protocols.engine.conversation import Exchange
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import ModelOptions, RunOptions, read_corpus
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import run_folder
from evenhand.workflows.annotation import Annotation, annotate, estimate
from evenhand.workflows.annotation.options import Options
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.debiasing import Debiasing, Rewriting, choose_debiaser, debias, estimate_untrained
from evenhand.workflows.explanation import Explained, explain
from evenhand.workflows.training import Training, train
from evenhand.workflows.training.api import ENCODER
from evenhand.workflows.training.targets import TooFewTexts

EXPLAINER = "explainer"


@dataclass(frozen=True)
class Pipeline:
    """Each step's result. The later ones are None if the annotation is not complete."""

    annotation: Annotation
    training: Training | None = None
    """Also None if there were too few texts to train on."""
    explained: Explained | None = None
    debiasing: Debiasing | None = None
    debate: Sequence[Exchange] = ()
    """What was said in the demo's debate."""

    @property
    def complete(self) -> bool:
        return self.debiasing is not None and self.debiasing.complete

    def __str__(self) -> str:
        return "\n\n".join(
            str(step) for step in (self.annotation, self.training, self.explained, self.debiasing) if step
        )


async def run(
    source: Source,
    bias: str,
    *,
    encoder: str = ENCODER,
    rewriting: Rewriting = "checked",
    **options: Unpack[Options],
) -> Pipeline:
    """Annotate a file, train an explainer on its scores, and debias it. Calling it again resumes it.

    The options are those of `annotate`, and a model or a config also serves the debiaser. Every step writes
    to `out`. The explainer starts from `encoder`, and is saved in the subfolder `explainer`. With too
    few texts to train on, a zero-shot one is used.
    """
    options["out"] = folder = run_folder(source, options.get("out"))
    source = list(source) if isinstance(source, Iterator) else source  # Each step reads it.
    corpus = read_corpus(source, options)
    shared: Any = {name: value for name, value in options.items() if name in RunOptions.__annotations__}
    models: Any = {name: options.get(name) for name in (*ModelOptions.__annotations__, "language")}
    if options.get("task"):
        raise UsageError("A task is for `annotate`, since rewriting removes bias; leave it out.")
    # The later steps' mistakes are found before the first is paid for.
    choose_debiaser(models | {"rewriting": rewriting})
    await WORKER.run(lambda: find_source(encoder, None).config)

    annotation = await annotate(source, bias, **options)
    if not annotation.complete:
        return Pipeline(annotation)
    seed, progress = options.get("seed", 0), options.get("progress", True)
    explainer: Path | None = folder / EXPLAINER
    try:
        training: Training | None = await train(
            folder / SCORES,
            out=folder / EXPLAINER,
            text_column=corpus.text_column,
            encoder=encoder,
            seed=seed,
            progress=progress,
        )
    except TooFewTexts:
        training = explainer = None
    explained = await explain(
        source, explainer, bias=None if explainer else bias, **shared | {"format": "csv"}
    )
    debiasing = await debias(source, bias, explainer, rewriting=rewriting, **shared, **models)
    return Pipeline(annotation, training, explained, debiasing)


async def estimate_run(source: Source, bias: str, rewriting: Rewriting, options: Options) -> Estimate:
    """What `run` would take. Of its steps, only annotating and debiasing can call an endpoint."""
    options["out"] = run_folder(source, options.get("out"))
    names = RunOptions.__annotations__ | ModelOptions.__annotations__
    shared: Any = {name: value for name, value in options.items() if name in names} | {"rewriting": rewriting}
    debiasing = await estimate_untrained(source, bias, options.get("expected_share"), shared)
    return Estimate.total([await estimate(source, bias, **options), debiasing])


run_sync = sync_twin(run)
