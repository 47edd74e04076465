"""`evenhand run`."""

from typing import Any, cast

from typer import Option

from evenhand.cli import common
from evenhand.cli.annotate import Scoring
from evenhand.cli.debias import Rewriting, show_rewrites
from evenhand.cli.options import Files, Logs, ModelsAtScale, Running, with_options
from evenhand.cli.train import Encoder


class Steps(Scoring):
    rewriting: Rewriting = "checked"
    seed: int = Option(0, metavar="N", help="Seeds the tuples and the training.")


@with_options(Files, Steps, Running, Logs, ModelsAtScale)
def run(
    file: common.CorpusFile,
    bias: common.Bias,
    encoder: Encoder = None,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Annotate a file, train an explainer on the scores, and debias the file."""
    from evenhand.workflows.pipeline import estimate_run, run_sync
    from evenhand.workflows.training.api import ENCODER

    if dry_run:
        common.end_with(estimate_run(file, bias, options.pop("rewriting"), cast(Any, options)))
    pipeline = run_sync(file, bias, encoder=encoder or ENCODER, **options)
    common.say(pipeline)
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, 3)
    common.finish(pipeline.complete)
