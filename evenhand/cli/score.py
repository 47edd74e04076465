"""`evenhand score`."""

import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from evenhand.cli.options import Reading, listed, with_options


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
        Literal["count", "mle"] | None,
        Option(help="By default count if the tuples are random, and else mle."),
    ] = None,
    **columns: Any,
) -> None:
    """Score the items in a file of best-worst judgements. Prints CSV."""
    from evenhand.corpus import write_csv
    from evenhand.workflows import scoring

    columns["item_columns"] = listed(columns["item_columns"])
    scores = scoring.score(judgements, method, **columns)
    write_csv(sys.stdout, [field.name for field in fields(scoring.ItemScore)], map(astuple, scores))
