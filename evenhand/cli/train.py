from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evenhand.cli import common

Encoder = Annotated[
    str | None, Option(metavar="NAME", help="Hugging Face encoder. By default, DeBERTa-v3-xsmall.")
]
Epochs = Annotated[
    int | None, Option(metavar="N", help="At most this many. By default 2, or more for a small file.")
]


def train(
    file: Annotated[Path, Argument(metavar="FILE", help="An annotation's scores.csv, or texts with labels.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the explainer.")] = Path("runs/explainer"),
    text_column: common.TextColumn = None,
    label_column: Annotated[str | None, Option(metavar="NAME", help="Train on these labels.")] = None,
    group_column: Annotated[
        str | None, Option(metavar="NAME", help="Hold rows out together. By default, source_row.")
    ] = None,
    band: Annotated[
        Literal["full", "mild", "moderate", "extreme"] | None,
        Option(help="Train on one of UMAD's score bands."),
    ] = None,
    encoder: Encoder = None,
    epochs: Epochs = None,
    learning_rate: Annotated[
        float | None, Option(metavar="X", help="By default, to suit the encoder.")
    ] = None,
    consistency: Annotated[
        float | None,
        Option(metavar="X", help="Penalty on differing answers within a group. 2 for an augmented file."),
    ] = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
) -> None:
    """Train an explainer on the panel's scores, or on your own labels."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.training.api import ENCODER, train_sync

        training = train_sync(
            file,
            out=out,
            text_column=text_column,
            label_column=label_column,
            group_column=group_column,
            band=band,
            encoder=encoder or ENCODER,
            epochs=epochs,
            learning_rate=learning_rate,
            consistency=consistency,
            seed=seed,
            progress=not log_json,
        )
    common.say(f"{training}\nWrote {out}")
