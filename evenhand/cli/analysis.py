"""`evenhand validate`, `evenhand compare`, `evenhand audit debate` and `evenhand audit diff`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from evenhand.cli import audit, common
from evenhand.cli.options import LabelledReading, with_options
from evenhand.core.errors import UsageError

if TYPE_CHECKING:
    from evenhand.analysis.tables import Results

_Width = Annotated[
    float | None, Option(metavar="W", help="How wide a difference's interval should be, such as 0.2.")
]
_RunId = Annotated[
    str | None, Option(metavar="ID", help="Which of that folder's runs. By default, the latest.")
]


class Gold(LabelledReading):
    """The file of people's labels, and how to read it."""

    gold: Path | None = Option(None, metavar="FILE", help="Texts with people's labels or ratings.")
    label_column: list[str] | None = Option(
        None, metavar="NAME", help="Once for each coder. By default, coder_* or label."
    )
    text_column: common.TextColumn = None
    ratings: str | None = Option(
        None, metavar="LOW..HIGH", help="The labels are ratings on this scale, such as 1..5."
    )


def _as_keywords(label_column: list[str] | None, ratings: str | None, **rest: Any) -> dict[str, Any]:
    """The `Gold` options as the analyses take them."""
    return {"label_columns": label_column or (), "ratings": _scale_of(ratings), **rest}


def _scale_of(ratings: str | None) -> tuple[float, float] | None:
    """The ends of the scale that --ratings gives."""
    if ratings is None:
        return None
    try:
        low, high = map(float, ratings.split(".."))
    except ValueError:
        raise UsageError("Write --ratings as the lowest and the highest rating, as in 1..5.") from None
    return low, high


@with_options(Gold)
def validate(
    folder: audit.Folder,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Also report for each of its values.")] = None,
    column: audit.Column = None,
    sample: Annotated[int, Option(metavar="N", help="Texts to export, without --gold.")] = 200,
    seed: Annotated[int, Option(metavar="N")] = 0,
    unsure: Annotated[bool, Option("--unsure", help="Favour the texts that the panel is unsure of.")] = False,
    epsilon: Annotated[
        float, Option(metavar="E", help="How far the panel may trail a coder: 0.2 for experts.")
    ] = 0.1,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="The sample's file (.json for Label Studio), or the report's folder."),
    ] = None,
    width: _Width = None,
    **labels: Any,
) -> None:
    """Export a blind sample for people to code or, with --gold, measure agreement with their labels."""
    from evenhand.analysis import comparison, validation
    from evenhand.analysis.validation.sampling import how_to_label

    if width is not None:
        if labels["gold"] or not by:
            raise UsageError(
                "--width sizes a new sample; give it --by, and use `evenhand compare` with --gold."
            )
        sample, by = comparison.labels_needed(folder, by, width, column=column), None
        common.say(f"That width needs at most {sample:,} labels, or fewer if the panel is good.")
    if labels["gold"]:
        if unsure:
            raise UsageError("--unsure draws a new sample; leave it out, as --gold finds its weights itself.")
        common.say(
            validation.validate(
                folder, by=by, column=column, epsilon=epsilon, out=out, **_as_keywords(**labels)
            )
        )
        return
    if by or labels["label_column"] or labels["ratings"]:
        raise UsageError("--by, --label-column and --ratings need --gold, the file of labels.")
    path = validation.export_for_coding(
        folder, column=column, sample=sample, seed=seed, out=out, unsure=unsure
    )
    common.say(f"Wrote {path}. {how_to_label(path)}")


@with_options(Gold)
def compare(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR...", help="A run's folder, or several to see whether a gap holds in each."),
    ],
    by: Annotated[str | None, Option(metavar="COLUMN", help="The column that names the groups.")] = None,
    column: audit.Column = None,
    referees: Annotated[
        bool | None,
        Option(help="Give the gaps under each referee. By default, in a small run.", show_default=False),
    ] = None,
    control: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Hold this fixed, such as the topic. Repeatable.")
    ] = None,
    trend: Annotated[
        str | None, Option(metavar="DATE_COLUMN", help="Give each group's slope over these dates.")
    ] = None,
    group_column: Annotated[
        str | None, Option(metavar="NAME", help="Texts that share this, such as an article, go together.")
    ] = None,
    width: _Width = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for the report and the plot.")] = None,
    as_json: audit.Json = False,
    **labels: Any,
) -> None:
    """Compare groups of texts, with intervals. People's labels of a random sample correct the panel."""
    from evenhand.analysis import comparison

    keywords = _as_keywords(
        column=column, controls=control or (), group_column=group_column, out=out, **labels
    )
    found: comparison.Comparison | comparison.Robustness
    if len(folders) == 1:
        found = comparison.compare(folders[0], by, referees=referees, trend=trend, width=width, **keywords)
    elif by is None or trend or referees or width is not None:
        raise UsageError("Give several folders --by, and leave out --trend, --referees and --width.")
    else:
        found = comparison.compare_runs(folders, by, **keywords)
    common.say(json.dumps(found.to_json(), indent=2) if as_json else found)


@audit.app.command()
@with_options(Gold)
def debate(folder: audit.Folder, run: _RunId = None, as_json: audit.Json = False, **labels: Any) -> None:
    """How often referees disagreed, gave way and were overruled; with --gold, whether that helped."""
    from evenhand.analysis.debates import analyse_debates

    found = analyse_debates(folder, run=run, **_as_keywords(**labels))
    common.say(_as_json(found.tables) if as_json else found)


@audit.app.command()
def diff(
    first: Annotated[Path, Argument(metavar="A", help="A run's folder.")],
    second: Annotated[Path, Argument(metavar="B", help="Another, or the same with --run-a.")],
    run_a: _RunId = None,
    run_b: _RunId = None,
    limit: audit.Limit = 10,
    as_json: audit.Json = False,
) -> None:
    """What differs between two runs in settings, prompts, cost and scores."""
    with common.command():
        from evenhand.analysis.diffs import diff_runs

        found = diff_runs(first, second, runs=(run_a, run_b), limit=limit)
    common.say(_as_json(found.tables) if as_json else found)


def _as_json(tables: "Sequence[Results]") -> str:
    from evenhand.core.encoding import encode

    return json.dumps(json.loads(encode({table.title: table.records() for table in tables})), indent=2)
