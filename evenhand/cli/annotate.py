from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from evenhand.cli import common
from evenhand.cli.models import with_models_at_scale

Protocol = Annotated[str, Option(metavar="P", help="quorum, umad, debate, direct, or module:function.")]
TuplesPerItem = Annotated[float | None, Option(metavar="X", help="Tuples for each text. By default, 2.")]
Examples = Annotated[
    Path | None, Option(metavar="FILE", help="Labelled texts that set the cut for is_biased.")
]
ExpectedShare = Annotated[
    float | None, Option(metavar="S", help="Or the share of rows to flag, from 0 to 1.")
]
Preset = Annotated[Literal["quick", "best"] | None, Option(help="Which local readers. By default, quick.")]


@with_models_at_scale
def annotate(
    file: common.CorpusFile,
    bias: common.Bias,
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    protocol: Protocol = "quorum",
    debate_rounds: Annotated[int, Option(metavar="N", help="Chances to revise, under debate.")] = 2,
    explainer: Annotated[
        Path | None, Option(metavar="DIR", help="An explainer to give evidence in debate.")
    ] = None,
    method: Annotated[
        Literal["count", "mle"] | None, Option(help="By default mle, or count under umad.")
    ] = None,
    tuples_per_item: TuplesPerItem = None,
    adaptive: Annotated[bool, Option(help="Group texts with similar scores, where that helps.")] = True,
    target_reliability: Annotated[
        float | None, Option(metavar="R", help="Stop there, or at --tuples-per-item (then 6 by default).")
    ] = None,
    examples: Examples = None,
    expected_share: ExpectedShare = None,
    tuple_size: Annotated[int, Option(metavar="N", help="Texts in a tuple.")] = 4,
    seed: Annotated[int, Option(metavar="N", help="Seeds the tuples and the order of their texts.")] = 0,
    sample: Annotated[
        int | None, Option(metavar="N", help="A pilot: score N rows, and project the cost of all.")
    ] = None,
    split: Annotated[
        Literal["sentences"] | None, Option(help="Score each sentence, and write documents.csv.")
    ] = None,
    all_vote: Annotated[
        bool, Option("--all-vote", help="Every referee votes, and gets a column of scores.")
    ] = False,
    extend: Annotated[
        Path | None, Option(metavar="DIR", help="Place the texts on this earlier run's scale.")
    ] = None,
    preset: Preset = None,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    dry_run: common.DryRun = False,
    retry_refused: common.RetryRefused = False,
    format: common.Format = "csv",
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
    **models: Any,
) -> None:
    """Score every text in a file for bias. With no --model or --config, local models do the work."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.annotation import annotate_sync, estimate_sync
        from evenhand.workflows.annotation.options import Options

        options = Options(
            text_column=text_column,
            id_column=id_column,
            preset=preset,
            protocol=protocol,
            debate_rounds=debate_rounds,
            explainer=explainer,
            method=method,
            adaptive=adaptive,
            target_reliability=target_reliability,
            examples=examples,
            expected_share=expected_share,
            tuples_per_item=tuples_per_item,
            tuple_size=tuple_size,
            seed=seed,
            sample=sample,
            split=split,
            all_vote=all_vote,
            extend=extend,
            model=models["model"],
            config=models["config"],
        )
        if dry_run:
            common.say(estimate_sync(file, bias, max_cost=max_cost, max_calls=max_calls, **options))
            return
        annotation = annotate_sync(
            file,
            bias,
            out=out,
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            format=format,
            progress=not log_json,
            **options,
        )
    common.say(annotation)
    common.finish(annotation.complete)
