"""Options that commands share, and how every command ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import printable

if TYPE_CHECKING:
    from evenhand.core.models import Model

MISMATCH, MISTAKE, INCOMPLETE = 1, 2, 3

CorpusFile = Annotated[
    Path, Argument(metavar="FILE", help="CSV, TSV, JSONL, or a .txt with one text a line.")
]
Bias = Annotated[str, Option(metavar="KIND", help="political, gender, race, religion, or your own words.")]
ExplainerFolder = Annotated[Path, Option(metavar="DIR", help="What `evenhand train` wrote.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Folder for the results. Use it again to resume.")]
TextColumn = Annotated[str | None, Option(metavar="NAME", help="Column of texts, if it is not obvious.")]
IdColumn = Annotated[str | None, Option(metavar="NAME", help="Column of ids. By default, row numbers.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="TOML file of models, limits, prices and seats.")]
ModelName = Annotated[
    str | None, Option("--model", metavar="NAME", help="One endpoint's model, for every seat.")
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The endpoint, such as http://localhost:8000/v1.")]
Rpm = Annotated[float | None, Option(metavar="N", help="Most requests a minute.")]
Tpm = Annotated[float | None, Option(metavar="N", help="Most tokens a minute.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Stop before the folder's calls cost more.")]
MaxCalls = Annotated[int | None, Option(metavar="N", help="Stop before the folder holds more calls.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls, tokens, cost and time. Calls nothing.")]
RetryRefused = Annotated[bool, Option("--retry-refused", help="Ask again where a model refused.")]
Concurrency = Annotated[int | None, Option(metavar="N", help="Most calls in flight. By default, 64.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Log retries and failures as they happen.")]
JsonLogs = Annotated[bool, Option("--log-json", help="Log JSON lines, and show no progress bar.")]


@contextmanager
def command(*, verbose: bool = False, log_json: bool = False) -> Iterator[None]:
    """Sets up logging, and turns an expected error into one sentence and an exit status."""
    from evenhand.core.logs import configure_logs, get_logger

    configure_logs(verbose=verbose, as_json=log_json)
    try:
        yield
    except (UsageError, RunStopped) as error:
        get_logger().error(str(error))
        raise typer.Exit(MISTAKE if isinstance(error, UsageError) else INCOMPLETE) from None
    except KeyboardInterrupt:
        get_logger().error("Interrupted; run the same command again to resume.")
        raise typer.Exit(INCOMPLETE) from None


def finish(complete: bool) -> None:
    if not complete:
        raise typer.Exit(INCOMPLETE)


def say(text: object = "") -> None:
    typer.echo(printable(str(text)))


def endpoint(name: str | None, **options: str | float | None) -> "Model | None":
    """The model that `--model` and its companions describe."""
    from evenhand.models import Endpoint

    given = {option: value for option, value in options.items() if value is not None}
    if name is None and given:
        raise UsageError(
            f"--{next(iter(given)).replace('_', '-')} needs --model; with --config, set it in the file."
        )
    return None if name is None else Endpoint(name, **given)  # type: ignore[arg-type]
