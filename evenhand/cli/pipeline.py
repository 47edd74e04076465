"""`evenhand run`."""

from typing import Any

from evenhand.cli import common
from evenhand.cli.debias import show_rewrites
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, with_options
from evenhand.runs.options import RunOptions
from evenhand.workflows.options import PipelineOptions

_RUN_FLAGS = flags(
    PipelineOptions,
    *RunOptions.model_fields,
    "protocol",
    "tuples_per_item",
    "examples",
    "expected_share",
    "preset",
    "codebook",
    "language",
    "encoder",
    "rewriting",
    "seed",
)


@with_options(_RUN_FLAGS, Reading, Logs, ModelsAtScale)
def run(
    file: common.CorpusFile,
    bias: common.Bias,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Annotate a file, train an explainer on the scores, and debias the file."""
    from evenhand.workflows.pipeline import estimate_run, run_sync

    if dry_run:
        common.end_with(estimate_run(file, bias, PipelineOptions(**options)))
    pipeline = run_sync(file, bias, **options)
    common.say(pipeline)
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, 3)
    common.finish(pipeline.complete)
