"""`evenhand train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.options import LabelledReading, Logs, with_options

Encoder = Annotated[
    str | None, Option(metavar="NAME", help="Hugging Face encoder. By default, DeBERTa-v3-xsmall.")
]
Epochs = Annotated[
    int | None, Option(metavar="N", help="At most this many. By default 2, or more for a small file.")
]


class Fitting:
    text_column: common.TextColumn = None
    label_column: str | None = Option(None, metavar="NAME", help="Train on these labels.")
    group_column: str | None = Option(
        None, metavar="NAME", help="Hold rows out together. By default, source_row."
    )
    band: Literal["full", "mild", "moderate", "extreme"] | None = Option(
        None, help="Train on one of UMAD's score bands."
    )
    epochs: Epochs = None
    learning_rate: float | None = Option(None, metavar="X", help="By default, to suit the encoder.")
    consistency: float | None = Option(
        None, metavar="X", help="Penalty on differing answers within a group. 2 for an augmented file."
    )
    seed: int = Option(0, metavar="N")


@with_options(Fitting, LabelledReading, Logs)
def train(
    file: Annotated[Path, Argument(metavar="FILE", help="An annotation's scores.csv, or texts with labels.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the explainer.")] = Path("runs/explainer"),
    encoder: Encoder = None,
    **options: Any,
) -> None:
    """Train an explainer on the panel's scores, or on your own labels."""
    from evenhand.workflows.training.api import ENCODER, train_sync

    training = train_sync(file, out=out, encoder=encoder or ENCODER, **options)
    common.say(f"{training}\nWrote {out}")
