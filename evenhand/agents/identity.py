"""How an agent is identified in the transcript: its role's name, and its fingerprint."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from importlib import resources
from numbers import Number
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from evenhand.core.context import Responder
from evenhand.core.encoding import digest, encode
from evenhand.core.models import Model
from evenhand.core.versions import in_use

STORED_NAMES: dict[type, str] = {}
"""Each built-in role's name in the transcript, and in `core.versions`."""
SCALAR = str | int | float | PurePath | None

# The first release hashed each role's `respond`. That text is kept, so that the code is free to change.
_RELEASED_SOURCES = json.loads((resources.files("evenhand.agents") / "released_sources.json").read_bytes())
_DATA = ":data:"


def role_name(role: type) -> str:
    """A built-in role's stored name, with any version after the first, or else the class's own name."""
    if (name := STORED_NAMES.get(role)) is None:
        return role.__name__
    return name if in_use(name) == 1 else f"{name} v{in_use(name)}"


def fingerprint_of(role: type[Any], scalars: object, data: str) -> str:
    """A digest of a role's name, source and scalar arguments, followed by `data` from `digest_data`.

    It leaves out the role's version, since a folder never holds replies from two versions.
    """
    return digest(STORED_NAMES.get(role, role.__qualname__), _source(role), encode(scalars)) + data


def extend_fingerprint(fingerprint: str, more: str) -> str:
    """A fingerprint that also follows `more`."""
    head, mark, data = fingerprint.partition(_DATA)
    return digest(head, more) + mark + data


def stored_fingerprint(agent: Responder[Any, Any]) -> str:
    """The fingerprint for a run's settings. Older folders' run ids leave out lists and other data."""
    return agent.fingerprint if in_use("fingerprints") > 1 else agent.fingerprint.partition(_DATA)[0]


def digest_data(arguments: Iterable[tuple[object, object]]) -> str:
    """A digest of the arguments that are plain data and not scalars. Empty if there are none."""
    plain = [(key, as_data(value)) for key, value in arguments if not isinstance(value, SCALAR)]
    data = [(key, value) for key, value in plain if value is not None]
    return _DATA + digest(encode(data)) if data else ""


def _source(role: type[Any]) -> str:
    owner = next(base for base in role.__mro__ if "respond" in vars(base))
    if owner in STORED_NAMES:
        sources = (_RELEASED_SOURCES.get(STORED_NAMES.get(base)) for base in role.__mro__)
        return next(filter(None, sources), "")
    try:
        return inspect.getsource(role.respond)
    except OSError:  # Typed in at a prompt.
        return ""


def as_data(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """A value as nested lists. None stands for what is not data, such as a model, a function or a cycle."""
    if isinstance(value, SCALAR):
        return value
    if isinstance(value, Model) or id(value) in parents:
        return None
    if isinstance(value, re.Pattern):
        return [repr(value.pattern), value.flags]
    if isinstance(value, Enum | bytes | date | range | Number):
        return str(value) if isinstance(value, Enum) else repr(value)
    parents = (*parents, id(value))
    if isinstance(value, Set):  # Its own order changes from process to process.
        return sorted((as_data(part, parents) for part in value), key=encode)
    if isinstance(value, Mapping):
        value = list(value.items())
    elif isinstance(value, BaseModel):
        value = list(value)
    elif is_dataclass(value):
        value = [(field.name, getattr(value, field.name, None)) for field in fields(value)]
    elif hasattr(type(value), "tolist"):  # NumPy's arrays, and pandas' series
        value = [value.tolist()]
    return [as_data(part, parents) for part in value] if isinstance(value, list | tuple) else None
