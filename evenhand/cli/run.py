from typing import Annotated

from typer import Option

from evenhand.cli import common
from evenhand.cli.annotate import Examples, ExpectedShare, Preset, Protocol, TuplesPerItem
from evenhand.cli.debias import Rewriting, show_rewrites
from evenhand.cli.train import Encoder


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
    config: common.Config = None,
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    rpm: common.Rpm = None,
    tpm: common.Tpm = None,
    concurrency: common.Concurrency = None,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    retry_refused: common.RetryRefused = False,
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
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
            model=common.endpoint(model, base_url=base_url, rpm=rpm, tpm=tpm, concurrency=concurrency),
            config=config,
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            progress=not log_json,
        )
    common.say(pipeline)
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, 3)
    common.finish(pipeline.complete)
