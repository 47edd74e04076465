"""`evenhand demo`: the pipeline on a packaged sample, which a model wrote."""

import os
from importlib import resources

from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import run_folder
from evenhand.workflows.annotation import annotate
from evenhand.workflows.debiasing import debias
from evenhand.workflows.debiasing.api import Rewriting
from evenhand.workflows.explanation import explain
from evenhand.workflows.pipeline import EXPLAINER, Pipeline, train_on_scores

_REWRITTEN = 6
"""A chat model on a CPU takes several seconds a sentence."""


async def demo(*, out: str | os.PathLike[str] | None = None, rewriting: Rewriting = "checked") -> Pipeline:
    """Score the sample for political bias, train an explainer on the scores, and rewrite a few sentences."""
    folder = run_folder("demo", out)
    with resources.as_file(resources.files("evenhand") / "data" / "demo.csv") as sample:
        annotation = await annotate(sample, "political", out=folder)
        if not annotation.complete:
            return Pipeline(annotation)
        training = await train_on_scores(folder, text_column="text")
        explained = await explain(sample, folder / EXPLAINER, out=folder)
    flagged = [text for text, explanation in explained.rows if explanation and explanation.is_biased]
    debiasing = await debias(
        flagged[:_REWRITTEN], "political", folder / EXPLAINER, out=folder, rewriting=rewriting
    )
    return Pipeline(annotation, training, explained, debiasing)


demo_sync = sync_twin(demo)
