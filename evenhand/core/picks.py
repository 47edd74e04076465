"""Which fields of a reply are picks: choices on which agents can agree or differ."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo

WHOLE_REPLY = "value"
"""The name of the pick in a reply that has no fields."""


class Pick:
    """Marks a field as a vote, whatever its type: `winner: Annotated[str, Pick]`."""


class NotPick:
    """Marks a field as no vote, whatever its type: `sure: Annotated[bool, NotPick]`."""


class Declared(NamedTuple):
    picks: list[str] | None
    """The fields that are picks, or None if the type does not say, as `dict` does not."""
    values: list[str]
    """The strings that those fields offer."""


def declared_picks(kind: Any) -> Declared:
    """What a type of reply says about its picks."""
    if (fields := _fields(kind)) is None:
        return Declared(None, [])
    picks = {name: annotation for name, annotation in fields.items() if _is_pick(annotation)}
    values = {value for annotation in picks.values() for value in _offered(annotation)}
    return Declared(list(picks), sorted(values))


def _fields(kind: Any) -> dict[str, Any] | None:
    """Each field's annotation, by the name under which it is recorded."""
    if isinstance(kind, type) and issubclass(kind, BaseModel) and not kind.__pydantic_root_model__:
        by_alias = kind.model_config.get("serialize_by_alias")
        return {
            (field.serialization_alias or name) if by_alias else name: field.rebuild_annotation()
            for name, field in kind.model_fields.items()
        }
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return _fields(kind.model_fields["root"].rebuild_annotation())
    if is_dataclass(kind) or hasattr(kind, "__required_keys__"):  # The latter is a TypedDict.
        try:
            return get_type_hints(kind, include_extras=True)
        except NameError:  # It names a type that is local to a function.
            return None
    return None if (get_origin(kind) or kind) in (dict, Any, object) else {WHOLE_REPLY: kind}


def _alternatives(annotation: Any, notes: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each type that an annotation allows, None aside, with the marks and bounds on it, outermost last."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        own = (
            note
            for each in arguments[1:]
            for note in (each.metadata if isinstance(each, FieldInfo) else [each])
        )
        yield from _alternatives(arguments[0], (*own, *notes))
    elif origin in (Union, UnionType):
        for each in arguments:
            yield from _alternatives(each, notes)
    elif hasattr(annotation, "__value__"):  # An alias made with `type`.
        yield from _alternatives(annotation.__value__, notes)
    elif annotation is not NoneType:
        yield annotation, notes


def _is_pick(annotation: Any) -> bool:
    found = [_is_choice(kind, notes) for kind, notes in _alternatives(annotation)]
    return bool(found) and all(found)


def _is_choice(kind: Any, notes: tuple[Any, ...]) -> bool:
    def has(*bounds: str) -> bool:
        return any(getattr(note, bound, None) is not None for note in notes for bound in bounds)

    for note in reversed(notes):
        if note is Pick or note is NotPick or isinstance(note, Pick | NotPick):
            return note is Pick or isinstance(note, Pick)
    if kind is bool or get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        return True
    # Free decimals, such as a confidence, differ even between agents that agree.
    has_steps = kind is int or (kind is float and has("multiple_of"))
    return has_steps and has("ge", "gt") and has("le", "lt")


def _offered(annotation: Any) -> Iterator[str]:
    for kind, _ in _alternatives(annotation):
        is_enum = isinstance(kind, type) and issubclass(kind, Enum)
        members = kind if is_enum else get_args(kind) if get_origin(kind) is Literal else ()
        values = (each.value if isinstance(each, Enum) else each for each in members)
        yield from (value for value in values if isinstance(value, str))
