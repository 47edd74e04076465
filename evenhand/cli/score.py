import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated

from typer import Argument

from evenhand.cli import common


def score(
    judgements: Annotated[
        Path, Argument(metavar="JUDGEMENTS", help="CSV: Item1..ItemN, BestItem, WorstItem.")
    ],
) -> None:
    """Score the items in a file of best-worst judgements. Prints CSV."""
    with common.command():
        from evenhand.corpus import write_csv
        from evenhand.workflows import scoring

        scores = scoring.score(judgements)
    write_csv(sys.stdout, [field.name for field in fields(scoring.ItemScore)], map(astuple, scores))
