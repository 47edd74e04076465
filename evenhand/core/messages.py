"""What agents say to each other."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

UNLESS_EMPTY = Field(exclude_if=lambda value: not value)
"""For a field that a released message lacked. An empty one is not recorded, so older records still match."""


class Message(BaseModel):
    """A frozen pydantic model. Subclass it for each request and each reply."""

    model_config = ConfigDict(frozen=True)


def is_message_type(kind: object) -> TypeGuard[type[Message]]:
    return isinstance(kind, type) and issubclass(kind, Message)


adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Pydantic's validator for a type of reply, which need not be a message."""
