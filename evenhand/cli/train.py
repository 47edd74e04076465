"""`evenhand train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.options import LabelledReading, Logs, flags, with_options
from evenhand.workflows.options import TrainOptions


@with_options(flags(TrainOptions), LabelledReading, Logs)
def train(
    file: Annotated[Path, Argument(metavar="FILE", help="An annotation's scores.csv, or texts with labels.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the explainer.")] = Path("runs/explainer"),
    **options: Any,
) -> None:
    """Train an explainer on the panel's scores, or on your own labels."""
    from evenhand.workflows.training.api import train_sync

    training = train_sync(file, out=out, **options)
    common.say(f"{training}\nWrote {out}")
