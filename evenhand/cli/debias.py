from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from evenhand.cli import common
from evenhand.cli.models import with_models_at_scale
from evenhand.core.text import excerpt

if TYPE_CHECKING:
    from evenhand.workflows.debiasing import Debiasing

Rewriting = Annotated[
    Literal["checked", "single", "bare", "refill"],
    Option(help="single is UMAD's one pass, bare its baseline; refill needs no chat model."),
]


@with_models_at_scale
def debias(
    file: common.CorpusFile,
    bias: common.Bias,
    explainer: Annotated[Path | None, Option(metavar="DIR", help="What `evenhand train` wrote.")] = None,
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    rewriting: Rewriting = "checked",
    words: Annotated[int, Option(metavar="N", help="Ranked words that the debiaser is given.")] = 5,
    tries: Annotated[int, Option(metavar="N", help="Most rewrites of one sentence.")] = 3,
    show: Annotated[int, Option(metavar="N", min=0, help="Print this many rewrites.")] = 3,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    retry_refused: common.RetryRefused = False,
    format: common.Format = "csv",
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
    **models: Any,
) -> None:
    """Rewrite the biased sentences in a file. With no --model or --config, a local chat model writes."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.debiasing import debias_sync

        debiasing = debias_sync(
            file,
            bias,
            explainer,
            out=out,
            text_column=text_column,
            id_column=id_column,
            rewriting=rewriting,
            words=words,
            tries=tries,
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            format=format,
            progress=not log_json,
            **models,
        )
    common.say(debiasing)
    show_rewrites(debiasing, show)
    common.finish(debiasing.complete)


def show_rewrites(debiasing: "Debiasing", most: int) -> None:
    for row in [row for row in debiasing.rows if row.debiased_text != row.text][:most]:
        note = "" if row.status == "rewritten" else f"  ({row.status})"
        common.say(f"\nBefore  {excerpt(row.text, 400)}\nAfter   {excerpt(row.debiased_text, 400)}{note}")
