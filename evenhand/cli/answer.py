"""`evenhand answer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evenhand.cli import common
from evenhand.core.errors import UsageError


def answer(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    by: Annotated[
        str | None, Option(metavar="NAME", help="Who answers. By default, your login name.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="List the questions as JSON, and answer none.")] = False,
    file: Annotated[
        Path | None, Option("--from", metavar="FILE", help="That list, with each `answer` filled in.")
    ] = None,
) -> None:
    """Answer the questions that a run has put to people."""
    with common.command():
        from evenhand.cli import answering

        if as_json and file:
            raise UsageError("Give --json to list the questions or --from to answer them, not both.")
        if as_json:
            answering.list_questions(folder)
        else:
            answering.answer_questions(folder, by, file)
