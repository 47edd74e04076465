"""`evenhand annotate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from evenhand.cli import common
from evenhand.cli.options import Columns, Files, Logs, ModelsAtScale, Running, with_options

Preset = Annotated[
    Literal["quick", "best", "chat"] | None, Option(help="Which local panel. By default, quick.")
]
_Within = Annotated[str | None, Option(metavar="COLUMN", help="Compare only texts that share this value.")]
_Bias = Annotated[
    str | None,
    Option(metavar="KIND", help="political, gender, race, religion, or your own words. Or give a [task]."),
]


class Scoring:
    """The options of `annotate` that `run` has too."""

    protocol: str = Option(
        "quorum", metavar="P", help="quorum, umad, debate, discussion, direct, or module:function."
    )
    tuples_per_item: float | None = Option(None, metavar="X", help="Tuples for each text. By default, 2.")
    examples: Path | None = Option(
        None, metavar="FILE", help="Labelled texts that set the cut for is_biased."
    )
    expected_share: float | None = Option(
        None, metavar="S", help="Or the share of rows to flag, from 0 to 1."
    )
    preset: Preset = None
    codebook: Path | None = Option(None, metavar="FILE", help="The study's definition and rules, as text.")
    language: common.Language = None


class Annotating(Scoring):
    debate_rounds: int = Option(2, metavar="N", help="Chances to revise, under debate or discussion.")
    explainer: Path | None = Option(None, metavar="DIR", help="An explainer to give evidence in debate.")
    method: Literal["count", "mle"] | None = Option(None, help="By default mle, or count under umad.")
    adaptive: bool = Option(True, help="Group texts with similar scores, where that helps.")
    target_reliability: float | None = Option(
        None, metavar="R", help="Stop there, or at --tuples-per-item (then 6 by default)."
    )
    tuple_size: int = Option(4, metavar="N", help="Texts in a tuple.")
    seed: int = Option(0, metavar="N", help="Seeds the tuples and the order of their texts.")
    sample: int | None = Option(None, metavar="N", help="A pilot: score N rows, and project the cost of all.")
    split: Literal["sentences"] | None = Option(None, help="Score each sentence, and write documents.csv.")
    all_vote: bool = Option(False, "--all-vote", help="Every referee votes, and gets a column of scores.")
    extend: Path | None = Option(None, metavar="DIR", help="Place the texts on this earlier run's scale.")
    tuples: Path | None = Option(
        None, metavar="FILE", help="Your own tuples: Item1 to ItemN, as ids or texts."
    )
    context_column: str | None = Option(None, metavar="NAME", help="Show this with each text, unjudged.")
    within: _Within = None


@with_options(Files, Annotating, Running, Logs, ModelsAtScale)
def annotate(
    file: common.CorpusFile, bias: _Bias = None, dry_run: common.DryRun = False, **options: Any
) -> None:
    """Score every text in a file for bias. With no --model or --config, local models do the work."""
    from evenhand.workflows.annotation import annotate_sync, estimate

    if dry_run:
        common.end_with(estimate(file, bias, **options))
    annotation = annotate_sync(file, bias, **options)
    common.say(annotation)
    common.finish(annotation.complete)


@with_options(Columns)
def design(
    file: common.CorpusFile,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the tuples.")] = Path("tuples.csv"),
    tuple_size: Annotated[int, Option(metavar="N", help="Texts in a tuple.")] = 4,
    tuples_per_item: Annotated[float, Option(metavar="X", help="Tuples for each text.")] = 2,
    seed: Annotated[int, Option(metavar="N", help="Seeds the tuples.")] = 0,
    within: _Within = None,
    texts: Annotated[bool, Option("--texts", help="Write the texts in place of their ids.")] = False,
    **options: Any,
) -> None:
    """Write random tuples for a survey tool. `annotate --tuples` then asks models the same ones."""
    from evenhand.workflows.annotation.designs import export_design

    drawing: Any = {
        "tuple_size": tuple_size,
        "tuples_per_item": tuples_per_item,
        "seed": seed,
        "within": within,
    }
    common.say(f"Wrote {export_design(file, out, texts=texts, **drawing, **options)}")
