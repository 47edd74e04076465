"""`evenhand eval` and its subcommands, one for each experiment."""

import typer

from evenhand.cli.common import CommandGroup
from evenhand.cli.evaluate import annotation, fairness, rewriting

app = typer.Typer(
    cls=CommandGroup, no_args_is_help=True, help="Measure Evenhand on public data. Writes Markdown and JSON."
)
for group in (annotation, rewriting, fairness):
    app.add_typer(group.app)
