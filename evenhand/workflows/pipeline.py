"""`evenhand run`: from an unlabelled file to neutral text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.compute import WORKER
from evenhand.compute.sources import find_source
from evenhand.core.errors import UsageError
from evenhand.corpus import Source
from evenhand.corpus.loading import with_unit
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import ModelOptions, RunOptions, takes_keywords
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import run_folder
from evenhand.workflows.annotation.api import Annotate
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.annotation.summary import Annotation
from evenhand.workflows.debiasing import Debias, Debiasing, estimate_untrained
from evenhand.workflows.explanation import Explain, Explained
from evenhand.workflows.options import DebiasOptions, ExplainOptions, PipelineOptions
from evenhand.workflows.training import Training, train
from evenhand.workflows.training.targets import TooFewTexts

EXPLAINER = "explainer"
_FOR_DEBIASING = (*RunOptions.model_fields, *ModelOptions.model_fields, "language", "rewriting")


@dataclass(frozen=True)
class Pipeline:
    """Each step's result. The later ones are None if the annotation is not complete."""

    annotation: Annotation
    training: Training | None = None
    """Also None if there were too few texts to train on."""
    explained: Explained | None = None
    debiasing: Debiasing | None = None

    @property
    def complete(self) -> bool:
        return self.debiasing is not None and self.debiasing.complete

    def __str__(self) -> str:
        return "\n\n".join(
            str(step) for step in (self.annotation, self.training, self.explained, self.debiasing) if step
        )


@takes_keywords(PipelineOptions)
async def run(source: Source, bias: str, **keywords: Any) -> Pipeline:
    """Annotate a file, train an explainer on its scores, and debias it. Calling it again resumes it.

    The options are those of `annotate`, and a model or a config also serves the debiaser. Every step writes
    to `out`. The explainer starts from `encoder`, and is saved in the subfolder `explainer`. With too
    few texts to train on, a zero-shot one is used.
    """
    options = PipelineOptions(**keywords)
    annotating, debiasing = _steps(source, bias, options)
    await WORKER.run(lambda: find_source(options.encoder, None).config)  # Find a mistake before paying.

    annotation = await annotating.run()
    if not annotation.complete:
        return Pipeline(annotation)
    source, folder = annotating.source, annotating.folder
    explainer: Path | None = folder / EXPLAINER
    try:
        training: Training | None = await train(
            folder / SCORES,
            out=folder / EXPLAINER,
            text_column=debiasing.corpus.text_column,
            **options.pick(["encoder", "seed", "progress", "as_is"]),
        )
    except TooFewTexts:
        training = explainer = None
    explaining = ExplainOptions(**annotating.options.pick(RunOptions.model_fields), explainer=explainer)
    explained = await Explain(source, None if explainer else bias, explaining.replace(format="csv")).run()
    debiased = await Debias(source, bias, debiasing.options.replace(explainer=explainer)).run()
    return Pipeline(annotation, training, explained, debiased)


async def estimate_run(source: Source, bias: str, options: PipelineOptions) -> Estimate:
    """What `run` would take. Of its steps, only annotating and debiasing can call an endpoint."""
    annotating, debiasing = _steps(source, bias, options)
    rewrites = await estimate_untrained(debiasing.source, bias, options.expected_share, debiasing.options)
    return Estimate.total([await annotating.estimate(), rewrites])


def _steps(source: Source, bias: str, options: PipelineOptions) -> tuple[Annotate, Debias]:
    """The two steps that can pay. An option is refused if neither of them uses it."""
    if options.task:
        raise UsageError("A task is for `annotate`, since rewriting removes bias; leave it out.")
    options = options.replace(out=run_folder(source, options.out))
    source = list(source) if isinstance(source, Iterator) else source  # Each step reads it.
    source = with_unit(source, "documents") if options.split else source
    annotating = Annotate(source, bias, options)
    debiasing = Debias(source, bias, DebiasOptions(**options.pick(_FOR_DEBIASING)))
    used_later = set(_FOR_DEBIASING) - debiasing.unused_options().keys()
    options.refuse_unused(
        {name: why for name, why in annotating.unused_options().items() if name not in used_later}
    )
    return annotating, debiasing


run_sync = sync_twin(run)
