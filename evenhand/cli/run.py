from typing import Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.cli.annotate import Examples, ExpectedShare, Preset, Protocol, TuplesPerItem
from evenhand.cli.debias import Rewriting, show_rewrites
from evenhand.cli.models import with_models_at_scale
from evenhand.cli.train import Encoder


@with_models_at_scale
def run(
    file: common.CorpusFile,
    bias: common.Bias,
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    protocol: Protocol = "quorum",
    tuples_per_item: TuplesPerItem = None,
    examples: Examples = None,
    expected_share: ExpectedShare = None,
    preset: Preset = None,
    encoder: Encoder = None,
    rewriting: Rewriting = "checked",
    seed: Annotated[int, Option(metavar="N", help="Seeds the tuples and the training.")] = 0,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    retry_refused: common.RetryRefused = False,
    format: common.Format = "csv",
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
    **models: Any,
) -> None:
    """Annotate a file, train an explainer on the scores, and debias the file."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.pipeline import run_sync
        from evenhand.workflows.training.api import ENCODER

        pipeline = run_sync(
            file,
            bias,
            out=out,
            text_column=text_column,
            id_column=id_column,
            protocol=protocol,
            tuples_per_item=tuples_per_item,
            examples=examples,
            expected_share=expected_share,
            preset=preset,
            encoder=encoder or ENCODER,
            rewriting=rewriting,
            seed=seed,
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            format=format,
            progress=not log_json,
            **models,
        )
    common.say(pipeline)
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, 3)
    common.finish(pipeline.complete)
