"""`evenhand audit publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evenhand.cli import common


def publish(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    out: Annotated[Path, Option(metavar="ARCHIVE", help="A new or empty folder.")],
    withhold: Annotated[Path | None, Option(metavar="FILE", help="The texts to leave out.")] = None,
    keep_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Publish this input column. Repeat it for more.")
    ] = None,
    no_texts: Annotated[bool, Option("--no-texts", help="Leave out every text.")] = False,
) -> None:
    """Write a copy of the record for a data repository, without private columns or withheld texts."""
    with common.command():
        from evenhand.audit import publishing

        archive = publishing.publish(
            folder, out, withhold=withhold, keep_columns=keep_column or (), no_texts=no_texts
        )
    common.say(str(archive))
