"""`evenhand score`."""

import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evenhand.cli import common


def score(
    judgements: Annotated[
        Path, Argument(metavar="JUDGEMENTS", help="CSV: Item1..ItemN, BestItem, WorstItem.")
    ],
    method: Annotated[Literal["count", "mle"], Option(help="Counts, or maximum likelihood.")] = "count",
) -> None:
    """Score the items in a file of best-worst judgements. Prints CSV."""
    with common.command():
        from evenhand.corpus import write_csv
        from evenhand.workflows import scoring

        scores = scoring.score(judgements, method)
    write_csv(sys.stdout, [field.name for field in fields(scoring.ItemScore)], map(astuple, scores))
