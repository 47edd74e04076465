"""The command line. Commands import their workflows when they run, so that `--help` is quick."""

import io
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from evenhand.cli import audit, data, evaluate, fair
from evenhand.cli.analysis import compare, validate
from evenhand.cli.annotate import annotate, design, score
from evenhand.cli.answer import answer
from evenhand.cli.augment import augment
from evenhand.cli.common import CommandGroup
from evenhand.cli.config import check, init
from evenhand.cli.debias import debias
from evenhand.cli.demo import demo
from evenhand.cli.explain import explain, train
from evenhand.cli.pipeline import run
from evenhand.cli.serve import serve

app = typer.Typer(
    cls=CommandGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (
    demo,
    init,
    check,
    annotate,
    design,
    score,
    train,
    explain,
    debias,
    run,
    augment,
    validate,
    compare,
    answer,
    serve,
)
for command in _COMMANDS:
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


def _stop_on_sigterm() -> None:
    """Make SIGTERM, with which `kill`, schedulers and containers stop a job, act as Ctrl-C does."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        # A script's background job ignores SIGINT, and asyncio then sets no handler that stops cleanly.
        # Blocking the signal keeps it from the job just as well.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def main() -> None:
    _stop_on_sigterm()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Results that go to a file are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    app(prog_name="evenhand")
