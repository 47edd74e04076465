"""`evenhand compare`, `evenhand audit debate` and `evenhand audit diff`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from evenhand.cli import audit, common
from evenhand.cli.options import LabelledReading, with_options
from evenhand.cli.validate import Gold, LabelColumns, Ratings, Width, scale_of

if TYPE_CHECKING:
    from evenhand.analysis.tables import Results

_RunId = Annotated[
    str | None, Option(metavar="ID", help="Which of that folder's runs. By default, the latest.")
]


@with_options(LabelledReading)
def compare(
    folder: audit.Folder,
    by: Annotated[str, Option(metavar="COLUMN", help="The column that names the groups.")],
    gold: Gold = None,
    label_column: LabelColumns = None,
    text_column: common.TextColumn = None,
    ratings: Ratings = None,
    group_column: Annotated[
        str | None, Option(metavar="NAME", help="Texts that share this, such as an article, go together.")
    ] = None,
    width: Width = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for the report and the plot.")] = None,
    as_json: audit.Json = False,
) -> None:
    """Compare groups of texts, with intervals. People's labels of a random sample correct the panel."""
    from evenhand.analysis import comparison

    found = comparison.compare(
        folder,
        by,
        gold=gold,
        label_columns=label_column or (),
        text_column=text_column,
        ratings=scale_of(ratings),
        group_column=group_column,
        width=width,
        out=out,
    )
    common.say(json.dumps(found.to_json(), indent=2) if as_json else found)


@audit.app.command()
@with_options(LabelledReading)
def debate(
    folder: audit.Folder,
    gold: Gold = None,
    label_column: LabelColumns = None,
    text_column: common.TextColumn = None,
    ratings: Ratings = None,
    run: _RunId = None,
    as_json: audit.Json = False,
) -> None:
    """How often referees disagreed, gave way and were overruled; with --gold, whether that helped."""
    from evenhand.analysis.debates import analyse_debates

    found = analyse_debates(
        folder,
        gold=gold,
        label_columns=label_column or (),
        text_column=text_column,
        ratings=scale_of(ratings),
        run=run,
    )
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
