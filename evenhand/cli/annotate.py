"""`evenhand annotate`, `evenhand design` and `evenhand score`."""

import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, listed, with_options
from evenhand.workflows.options import AnnotateOptions, DesignOptions

_Bias = Annotated[
    str | None,
    Option(metavar="KIND", help="political, gender, race, religion, or your own words. Or give a [task]."),
]


@with_options(flags(AnnotateOptions), Reading, Logs, ModelsAtScale)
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


@with_options(flags(DesignOptions), Reading)
def design(
    file: common.CorpusFile,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the tuples.")] = Path("tuples.csv"),
    texts: Annotated[bool, Option("--texts", help="Write the texts in place of their ids.")] = False,
    **options: Any,
) -> None:
    """Write random tuples for a survey tool. `annotate --tuples` then asks models the same ones."""
    from evenhand.workflows.design import export_design

    common.say(f"Wrote {export_design(file, out, texts=texts, **options)}")


class Judging:
    item_columns: str | None = Option(None, metavar="A,B", help="By default, Item1, Item2 and so on.")
    best_column: str = Option("BestItem", metavar="NAME")
    worst_column: str = Option("WorstItem", metavar="NAME")
    annotator_column: str | None = Option(None, metavar="NAME", help="By default, Referee if there is one.")
    picks: Literal["ids", "positions"] | None = Option(None, help="What the best and worst columns hold.")


@with_options(Judging, Reading)
def score(
    judgements: Annotated[
        Path, Argument(metavar="JUDGEMENTS", help="CSV: Item1..ItemN, BestItem, WorstItem.")
    ],
    method: Annotated[
        Literal["model", "mle", "count"] | None,
        Option(help="By default count if the tuples are random, and else model, which weighs annotators."),
    ] = None,
    **columns: Any,
) -> None:
    """Score the items in a file of best-worst judgements. Prints CSV."""
    from evenhand.corpus import write_csv
    from evenhand.workflows import scoring

    columns["item_columns"] = listed(columns["item_columns"])
    scores = scoring.score(judgements, method, **columns)
    write_csv(sys.stdout, [field.name for field in fields(scoring.ItemScore)], map(astuple, scores))
