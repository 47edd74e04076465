"""Groups of options that commands share, and the decorator that adds them to a command."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

from pydantic.fields import FieldInfo
from typer import Option

from evenhand.cli import common
from evenhand.core.errors import UsageError
from evenhand.runs.options import Options, flag, flag_type

Command = Callable[..., None]
_Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run local models on Ray: HOST:PORT, auto or local.")
]
_FILE_ARGUMENTS = ("file", "judgements", "gold", "corpus", "test")
_SAMPLING = {"reply_tokens": "max_tokens", "reasoning_effort": "reasoning_effort"}
"""The options that are sent with each call, and their keys in a config."""


class Reading:
    """How to read the command's file. The command gets them inside that file's argument."""

    encoding: str | None = Option(None, metavar="NAME", help="The file's, such as cp1251.")
    delimiter: str | None = Option(None, metavar="CHAR", help="Between its columns: a character, or tab.")
    header_row: str | None = Option(None, metavar="N", help="The row of column names, from 1, or none.")
    sheet: str | None = Option(None, metavar="NAME", help="A spreadsheet's, by name or number.")
    json_path: str | None = Option(None, metavar="A.B", help="The keys that lead to nested rows.")


class LabelledReading(Reading):
    labels: str | None = Option(None, metavar="A=yes,B=no,C=", help="What the file's own labels mean.")


class Logs:
    """The command gets these as `progress`."""

    verbose: bool = Option(False, "--verbose", "-v", help="Log retries and failures as they happen.")
    log_json: bool = Option(False, "--log-json", help="Log JSON lines, and show no progress bar.")
    trace: bool = Option(False, "--trace", help="Send OpenTelemetry spans to OTEL_EXPORTER_OTLP_ENDPOINT.")
    trace_texts: bool = Option(False, "--trace-texts", help="Trace, with prompts and replies in the spans.")


class LocalModels:
    """Options for a command that uses only local models: `--ray`, and a config with a `[ray]` table.

    They choose where the models run, and are not passed to the command's function.
    """

    config: common.Config = None
    ray: _Ray = None


class Models:
    """The command gets these as `model` and `config`, ready to use."""

    config: common.Config = None
    model: str | None = Option(None, "--model", metavar="NAME", help="One endpoint's model, for every seat.")
    base_url: str | None = Option(None, metavar="URL", help="The endpoint, such as http://localhost:8000/v1.")
    api_key_env: str | None = Option(
        None, metavar="NAME", help="The variable that holds the key. By default, the provider's usual one."
    )
    reply_tokens: int | None = Option(
        None, metavar="N", min=1, help="Most tokens in a reply, reasoning included. By default, 1,024."
    )
    reasoning_effort: str | None = Option(
        None,
        metavar="LEVEL",
        help="For a reasoning model: none, low, medium, high, or as the provider has it.",
    )
    rpm: float | None = Option(None, metavar="N", help="Most requests a minute.")
    tpm: float | None = Option(None, metavar="N", help="Most tokens a minute.")
    concurrency: int | None = Option(None, metavar="N", help="Most calls in flight. By default, 64.")


class ModelsAtScale(Models):
    batch: bool | None = Option(
        None, "--batch", help="Use the Batch API: half the price, up to a day a round."
    )
    ray: _Ray = None


def _annotation(name: str, field: FieldInfo) -> Any:
    """The annotation from which Typer makes an option's flag."""
    kind, names = flag_type(field), [flag(name)] if field.default is False else []
    declared: Any = field.json_schema_extra
    details = {"help": field.description, "metavar": declared["metavar"]}
    if get_origin(kind) is tuple:
        return Annotated[str | None, Option(callback=listed, **details)]
    return Annotated[kind | None if field.default is None else kind, Option(*names, **details)]


def flags(model: type[Options], *names: str, without: Collection[str] = ()) -> list[Parameter]:
    """The flags of a model's options: those named, or else all that it declares."""
    parameters = []
    for name in names or model.model_fields:
        field = model.model_fields[name]
        if field.description and name not in without:
            default = (
                Parameter.empty if field.is_required() else None if field.default == () else field.default
            )
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=_annotation(name, field))
            )
    return parameters


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def _parameters(group: type) -> list[Parameter]:
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(group, name), annotation=kind)
        for name, kind in get_type_hints(group, include_extras=True).items()
    ]


def with_options(*groups: type | list[Parameter]) -> Callable[[Command], Command]:
    """Add a workflow's `flags` and this module's groups to a command, and run it inside `common.command`.

    A flag is named after the workflow's keyword, so the command can pass its `**options` straight on.
    """
    added = {
        parameter.name: parameter
        for group in groups
        for parameter in (group if isinstance(group, list) else _parameters(group))
    }
    shared = {name for group in groups if isinstance(group, type) for name in get_type_hints(group)}

    def take(given: dict[str, Any], group: type) -> dict[str, Any]:
        return {name: given.pop(name) for name in get_type_hints(group) if name in shared}

    def decorate(function: Command) -> Command:
        @wraps(function)
        def run(**given: Any) -> None:
            if logs := take(given, Logs):
                given["progress"] = not logs["log_json"]
            with common.command(**logs), ExitStack() as stack:
                _apply_to_file(given, **take(given, LabelledReading))
                if chosen := take(given, ModelsAtScale):
                    models = stack.enter_context(_open_models(**chosen))
                    given |= models if "model" in chosen else {}
                function(**given)

        own = [each for each in signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters = [*own, *added.values()]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _apply_to_file(given: dict[str, Any], **reading: Any) -> None:
    """Put a `File` with these options in the place of the command's file, if any of them was given."""
    reading = {name: value for name, value in reading.items() if value is not None}
    if not reading:
        return
    from evenhand.corpus import File

    name = next(filter(given.get, _FILE_ARGUMENTS), None)
    if name is None:
        raise UsageError(f"{flag(next(iter(reading)))} says how to read a file, and none is given.")
    if row := reading.get("header_row"):
        if not (row.isdecimal() or row.lower() == "none"):
            raise UsageError(f"--header-row is {row!r}; give the row's number from 1, or none.")
        reading["header_row"] = int(row) if row.isdecimal() else 0
    if "labels" in reading:
        pairs = [pair.rpartition("=") for pair in reading["labels"].split(",")]
        if not all(label for label, _, _ in pairs):
            raise UsageError("Write --labels as in 'Slanted=yes,Fair=no,Unsure='.")
        reading["labels"] = {label: meaning for label, _, meaning in pairs}
    given[name] = File(given[name], **reading)


@contextmanager
def _open_models(
    config: Path | None,
    model: str | None = None,
    ray: str | None = None,
    batch: bool | None = None,
    **endpoint: Any,
) -> Iterator[dict[str, Any]]:
    from evenhand.compute.cluster import Cluster
    from evenhand.config.schema import Config
    from evenhand.models import Endpoint

    endpoint = {name: value for name, value in endpoint.items() if value is not None}
    if endpoint and model is None:
        raise UsageError(f"{flag(next(iter(endpoint)))} needs --model; with --config, set it in the file.")
    loaded = Config() if config is None else Config.load(config)
    if batch and not (model or loaded.endpoints):
        raise UsageError("--batch is for endpoints; give --model, or a --config that has one.")
    for table in loaded.endpoints.values():
        table.batch |= bool(batch)
    sampling = {key: endpoint.pop(name) for name, key in _SAMPLING.items() if name in endpoint}
    seats = None if config is None or loaded.model_fields_set == {"ray"} else loaded
    if model and sampling and not (seats and seats.chooses_models):  # Sampling belongs to seats.
        seats = Config.of({"name": model, "batch": bool(batch), **endpoint}, sampling)
        model, seats.task = None, loaded.task
    if ray is None and "ray" in loaded.model_fields_set:
        Options().refuse_unused({"The config's [ray] table": "without --ray"})
    with nullcontext() if ray is None else Cluster(ray, **loaded.ray.model_dump()):
        yield {
            "model": None if model is None else Endpoint(model, batch=bool(batch), **endpoint),
            "config": seats,
        }
