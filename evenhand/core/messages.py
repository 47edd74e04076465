"""What agents say to each other, and to their tools."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeGuard, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from evenhand.core.picks import NotPick

UNLESS_EMPTY = Field(exclude_if=lambda value: not value)
"""For a field that is recorded only when it has a value. Adding such a field changes no recorded key."""
UNLESS_NONE = Field(exclude_if=lambda value: value is None)
_UNSENT_DOCSTRINGS: set[type] = set()

MessageT = TypeVar("MessageT", bound="Message")


def unsent_docstring(kind: type[MessageT]) -> type[MessageT]:
    """Keep a message's docstring out of its JSON Schema, which models are sent and calls are keyed by."""
    _UNSENT_DOCSTRINGS.add(kind)
    return kind


def _drop_unsent_docstring(schema: dict[str, Any], kind: type) -> None:
    if kind in _UNSENT_DOCSTRINGS:
        del schema["description"]


class Message(BaseModel):
    """A frozen pydantic model. Subclass it for each request and each reply."""

    model_config = ConfigDict(frozen=True, json_schema_extra=_drop_unsent_docstring)


def is_message_type(kind: object) -> TypeGuard[type[Message]]:
    return isinstance(kind, type) and issubclass(kind, Message)


adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Pydantic's validator for a type of reply, which need not be a message."""


@unsent_docstring
class ToolCall(Message):
    """A model's request to run a tool."""

    arguments: str
    """JSON, as the model wrote it."""


@unsent_docstring
class ToolResult(Message):
    """What a tool returned, or how it failed, as text for the model."""

    result: str
    failed: Annotated[bool, NotPick] = False
    """If so, `result` is the error's type, a colon and its message."""

    @property
    def error_type(self) -> str | None:
        return self.result.partition(":")[0] if self.failed else None
