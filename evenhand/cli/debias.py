"""`evenhand debias`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Option

from evenhand.cli import common
from evenhand.cli.options import Files, Logs, ModelsAtScale, Running, with_options
from evenhand.core.text import excerpt

if TYPE_CHECKING:
    from evenhand.workflows.debiasing import Debiasing

Rewriting = Annotated[
    Literal["checked", "single", "bare", "refill"],
    Option(help="single is UMAD's one pass, bare its baseline; refill needs no chat model."),
]


class Rewrites:
    explainer: Path | None = Option(None, metavar="DIR", help="What `evenhand train` wrote.")
    rewriting: Rewriting = "checked"
    words: int = Option(5, metavar="N", help="Ranked words that the debiaser is given.")
    tries: int = Option(3, metavar="N", help="Most rewrites of one sentence.")


@with_options(Files, Rewrites, Running, Logs, ModelsAtScale)
def debias(
    file: common.CorpusFile,
    bias: common.Bias,
    show: Annotated[int, Option(metavar="N", min=0, help="Print this many rewrites.")] = 3,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Rewrite the biased sentences in a file. With no --model or --config, a local chat model writes."""
    from evenhand.agents.kinds import read_kind
    from evenhand.workflows.debiasing import Debias, debias_sync

    if dry_run:
        common.end_with(
            Debias(file, read_kind(bias), options.pop("explainer"), cast(Any, options)).estimate()
        )
    debiasing = debias_sync(file, bias, **options)
    common.say(debiasing)
    show_rewrites(debiasing, show)
    common.finish(debiasing.complete)


def show_rewrites(debiasing: "Debiasing", most: int) -> None:
    for row in [row for row in debiasing.rows if row.debiased_text != row.text][:most]:
        note = "" if row.status == "rewritten" else f"  ({row.status})"
        common.say(f"\nBefore  {excerpt(row.text, 400)}\nAfter   {excerpt(row.debiased_text, 400)}{note}")
