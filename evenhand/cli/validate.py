"""`evenhand validate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evenhand.cli import common
from evenhand.cli.audit import Folder
from evenhand.cli.options import LabelledReading, with_options
from evenhand.core.errors import UsageError

Gold = Annotated[Path | None, Option(metavar="FILE", help="Texts with people's labels or ratings.")]
LabelColumns = Annotated[
    list[str] | None, Option(metavar="NAME", help="Once for each coder. By default, coder_* or label.")
]
Ratings = Annotated[
    str | None, Option(metavar="LOW..HIGH", help="The labels are ratings on this scale, such as 1..5.")
]
Width = Annotated[
    float | None, Option(metavar="W", help="How wide a difference's interval should be, such as 0.2.")
]


def scale_of(ratings: str | None) -> tuple[float, float] | None:
    """The ends of the scale that --ratings gives."""
    if ratings is None:
        return None
    try:
        low, high = map(float, ratings.split(".."))
    except ValueError:
        raise UsageError("Write --ratings as the lowest and the highest rating, as in 1..5.") from None
    return low, high


@with_options(LabelledReading)
def validate(
    folder: Folder,
    gold: Gold = None,
    label_column: LabelColumns = None,
    text_column: common.TextColumn = None,
    ratings: Ratings = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Also report for each of its values.")] = None,
    sample: Annotated[int, Option(metavar="N", help="Texts to export, without --gold.")] = 200,
    seed: Annotated[int, Option(metavar="N")] = 0,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="The sample's file, or the report's folder.")
    ] = None,
    width: Width = None,
) -> None:
    """Export a blind sample for people to code or, with --gold, measure agreement with their labels."""
    from evenhand.analysis import comparison, validation

    if width is not None:
        if gold or not by:
            raise UsageError(
                "--width sizes a new sample; give it --by, and use `evenhand compare` with --gold."
            )
        sample, by = comparison.labels_needed(folder, by, width), None
        common.say(f"That width needs at most {sample:,} labels, or fewer if the panel is good.")
    if gold:
        common.say(
            validation.validate(
                folder,
                gold,
                label_columns=label_column or (),
                text_column=text_column,
                ratings=scale_of(ratings),
                by=by,
                out=out,
            )
        )
        return
    if by or label_column or ratings:
        raise UsageError("--by, --label-column and --ratings need --gold, the file of labels.")
    path = validation.export_for_coding(folder, sample=sample, seed=seed, out=out)
    common.say(f"Wrote {path}. Have each coder fill a column with yes or no, then pass it as --gold.")
