"""The base of every workflow's options, and the options that workflows share.

The command line makes its flags from these models, so this module imports nothing that is slow to load.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from inspect import Parameter
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from evenhand.core.errors import UsageError

if TYPE_CHECKING:
    from evenhand.config.schema import AnyConfig
    from evenhand.core.models import Model
else:
    AnyConfig = Model = Any

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
Unused = dict[str, str]
"""The options that can have no effect, each with the end of a sentence that says why."""

_KINDS = {int: "a whole number", float: "a number", bool: "True or False", str: "text", Path: "a path"}
_BOUNDS = {"ge": "of {} or more", "gt": "above {}", "le": "up to {:,}", "lt": "below {}"}


def option(default: Any, help: str, metavar: str | None = None, **bounds: Any) -> Any:
    """Declare an option that is both a keyword and a flag. A plain field is a keyword only."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar}, **bounds)


class Options(BaseModel):
    """A workflow's options, frozen and validated. A keyword that is None takes its default."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    def __init__(self, **keywords: Any) -> None:
        fields = type(self).model_fields
        _check_names(keywords, fields)
        try:
            super().__init__(**{name: value for name, value in keywords.items() if value is not None})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise UsageError(_complaint(name, fields[name], keywords.get(name))) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some options changed."""
        return type(self)(**dict(self) | changes)

    def pick(self, names: Iterable[str]) -> dict[str, Any]:
        """Some of the options by name, for a run's settings or for another workflow."""
        return {name: getattr(self, name) for name in names}

    def refuse_unused(self, unused: Unused) -> None:
        """Refuse an option that can have no effect, unless it has its default value.

        A key that is not an option's name describes something else that the user gave, such as a seat.
        """
        for name, why in unused.items():
            field = type(self).model_fields.get(name)
            if field is None:
                raise UsageError(f"{name} has no effect {why}; remove it.")
            if getattr(self, name) != field.default:
                given = flag(f"no_{name}" if field.default is True else name)
                raise UsageError(f"{given} has no effect {why}; leave it out.")


class AsIsOptions(Options):
    """The option of everything that reads a corpus."""

    as_is: bool = option(False, "Take each line or cell as a text, even if it looks like HTML or data.")


class ColumnOptions(AsIsOptions):
    """Where a file has its texts and their ids."""

    text_column: str | None = option(None, "Column of texts, if it is not obvious.", "NAME")
    id_column: str | None = option(None, "Column of ids. By default, row numbers.", "NAME")


class PayingOptions(Options):
    """The option of everything that can pay for calls and keep them in a folder."""

    pay_again: bool = option(False, "Go on where an upgrade would pay again for the folder's work.")


class RunOptions(PayingOptions, ColumnOptions):
    """The options of every workflow that goes through a corpus."""

    out: Path | None = option(None, "Folder for the results. Use it again to resume.", "DIR")
    max_cost: float | None = option(None, "Stop before the folder's calls cost more.", "USD", ge=0)
    max_calls: int | None = option(None, "Stop before the folder holds more calls.", "N", ge=0)
    retry_refused: bool = option(False, "Ask again where a model refused.")
    format: Literal["csv", "jsonl", "xlsx", "parquet"] = option(
        "csv", "Write the results in this as well as CSV."
    )
    progress: bool = True
    """Show progress bars on stderr."""


class ModelOptions(Options):
    """Which models take the roles. With neither option, local ones do."""

    model: Model | None = None
    """One chat model for every role."""
    config: AnyConfig | None = None


NO_BUDGET: Unused = dict.fromkeys(("max_cost", "max_calls"), "on local models, which count towards no budget")


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def flag_type(field: FieldInfo) -> Any:
    """The type of an option's flag, which is the first of the types that its keyword takes."""
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return get_args(field.annotation)[0] if is_union else field.annotation


def takes_keywords(options: type[Options]) -> Callable[[FunctionT], FunctionT]:
    """Spell out a function's `**options` in its signature, for `help` and the reference."""

    def decorate(function: FunctionT) -> FunctionT:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        keywords = [
            Parameter(
                name,
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if field.is_required() else field.default,
            )
            for name, field in options.model_fields.items()
            if name not in own
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own.values(), *keywords])
        return function

    return decorate


def check_keywords(given: Mapping[str, object], described: type) -> None:
    """Refuse a keyword that a TypedDict lacks, which `**keywords` would take and then ignore."""
    _check_names(given, described.__annotations__)


def _check_names(given: Mapping[str, object], known: Collection[str]) -> None:
    if unknown := given.keys() - set(known):
        raise TypeError(f"There is no option {min(unknown)!r}; use {', '.join(known)}")


def _complaint(name: str, field: FieldInfo, value: object) -> str:
    if field.description:
        return f"{flag(name)} cannot be {value!r}; use {_describe_values(field)}."
    return f"The keyword {name} takes {_KINDS.get(flag_type(field), 'an object')}, and cannot be {value!r}."


def _describe_values(field: FieldInfo) -> str:
    """The values that an option takes, in words."""
    kind = flag_type(field)
    if get_origin(kind) is Literal:
        return " or ".join(get_args(kind))
    bounds = {name: getattr(each, name) for each in field.metadata for name in _BOUNDS if hasattr(each, name)}
    if bounds.keys() == {"ge", "le"}:
        return f"{_KINDS[kind]} from {bounds['ge']} to {bounds['le']}"
    limits = " and ".join(words.format(bounds[name]) for name, words in _BOUNDS.items() if name in bounds)
    return f"{_KINDS.get(kind, 'a list of names')} {limits}".strip()
