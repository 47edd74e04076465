"""The command line. Commands import their workflows when they run, so that `--help` is quick."""

import io
import signal
import sys
from typing import Annotated

import typer

from evenhand.cli import audit, data, evaluate, fair
from evenhand.cli.annotate import annotate
from evenhand.cli.augment import augment
from evenhand.cli.config import check, init
from evenhand.cli.debias import debias
from evenhand.cli.demo import demo
from evenhand.cli.explain import explain
from evenhand.cli.run import run
from evenhand.cli.score import score
from evenhand.cli.serve import serve
from evenhand.cli.train import train
from evenhand.cli.validate import validate

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (demo, init, check, annotate, score, train, explain, debias, run, augment, validate, serve):
    app.command()(command)
app.add_typer(fair.app, name="fair")
app.add_typer(audit.app, name="audit")
app.add_typer(evaluate.app, name="eval")
app.add_typer(data.app, name="data")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"evenhand {version('evenhand')}")
        raise typer.Exit


@app.callback()
def _evenhand(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find bias in text with a panel of agents, and keep a record of how they decided.

    Exit status: 0 done, 1 an audit found a mismatch, 2 a mistake in the command or its input, 3 stopped or
    incomplete (run it again).
    """


def main() -> None:
    # Schedulers and containers stop a job with SIGTERM, which should save the scores as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Results that go to a file are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    app(prog_name="evenhand")
