"""`evenhand data fetch`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.common import CommandGroup

app = typer.Typer(cls=CommandGroup, no_args_is_help=True, help="Public data sets, for `evenhand eval`.")


@app.command()
def fetch(
    name: Annotated[Literal["babe", "fsb", "toxicbias"], Argument()],
    out: Annotated[Path, Option(metavar="DIR", help="The set gets a subfolder here.")] = Path("data"),
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A server to use in place of raw.githubusercontent.com.")
    ] = None,
) -> None:
    """Download a data set from its authors, at a pinned version, and check it."""
    with common.command():
        from evenhand.evaluation.fetching import GITHUB, SOURCES, fetch_data

        common.say(SOURCES[name])
        files = fetch_data(name, out, mirror or GITHUB)
    common.say(f"Wrote {', '.join(map(str, files))}")
