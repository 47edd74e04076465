"""What commands share: single options, the class of their groups, and how they log, print and exit."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option
from typer.core import TyperGroup, TyperOption

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import printable

MISMATCH, MISTAKE, INCOMPLETE = 1, 2, 3

_KINDS_OF_FILE = "CSV, TSV, JSON(L), xlsx, Parquet, .txt, .md, .html, .docx, a folder, or -."
CorpusFile = Annotated[Path, Argument(metavar="FILE", help=_KINDS_OF_FILE)]
OptionalFile = Annotated[Path | None, Argument(metavar="FILE", help=_KINDS_OF_FILE)]
OneText = Annotated[str | None, Option(metavar="WORDS", help="One text, in place of a file.")]
Bias = Annotated[str, Option(metavar="KIND", help="political, gender, race, religion, or your own words.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Folder for the results. Use it again to resume.")]
TextColumn = Annotated[str | None, Option(metavar="NAME", help="Column of texts, if it is not obvious.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="TOML file of models, limits, prices and seats.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls, tokens, cost and time. Spends nothing.")]


@contextmanager
def command(
    *, verbose: bool = False, log_json: bool = False, trace: bool = False, trace_texts: bool = False
) -> Iterator[None]:
    """Set up logging, and turn an expected error into one sentence and an exit status."""
    from evenhand.core.logs import configure_logs, get_logger

    configure_logs(verbose=verbose, as_json=log_json)
    try:
        with _tracing(trace_texts) if trace or trace_texts else nullcontext():
            yield
    except (UsageError, RunStopped) as error:
        get_logger().error(str(error))
        raise typer.Exit(MISTAKE if isinstance(error, UsageError) else INCOMPLETE) from None
    except KeyboardInterrupt:
        get_logger().error("Interrupted; run the same command again to resume.")
        raise typer.Exit(INCOMPLETE) from None


def _tracing(texts: bool) -> AbstractContextManager[None]:
    from evenhand.core.tracing import trace

    return trace(texts=texts)


def file_or_text(file: Path | None, text: str | None) -> Path | list[str]:
    if file is not None and text is None:
        return file
    if file is None and text is not None:
        return [text]
    raise UsageError("Give either a file or --text.")


def finish(complete: bool) -> None:
    if not complete:
        raise typer.Exit(INCOMPLETE)


def end_with(estimate: Coroutine[Any, Any, object]) -> NoReturn:
    """Print a dry run's estimate, and end the command."""
    say(asyncio.run(estimate))
    raise typer.Exit


def say(text: object = "") -> None:
    typer.echo(printable(str(text)))


class CommandGroup(TyperGroup):
    """Refuses an option that takes one value and is given twice, where Typer would keep only the last."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            context = command.context_class(command, info_name=name, parent=ctx)
            _, _, given = command.make_parser(context).parse_args(list(rest))
            for option in given:
                takes_one_value = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
                if takes_one_value and given.count(option) > 1:
                    context.fail(
                        f"{option.opts[0]} is given more than once, and takes one value; "
                        "give it once, and run the command again for each other value."
                    )
        return name, command, rest
