"""How an agent is identified in the transcript: its role's name, and its fingerprint."""

import inspect
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from evenhand.core.encoding import digest, encode
from evenhand.core.models import Model

STORED_NAMES: dict[type, str] = {}
"""Each built-in role's name in the transcript."""
SCALAR = str | int | float | PurePath | None

_STORED_FINGERPRINTS = {
    'RuleJudge [[0,"judge"]]': "66649a9593aa8601d4efae15",
    "Checker v2 []": "9ddca040c17c4c0273a64294",
    "Refiller []": "1c6d615c94c8713f60704ae0",
    "Substituter []": "8068030498baad2fdd66b037",
    "Marker []": "b6ea206c252df33ae82ede55",
    'RefereeGuard [[1,"political"]]': "6e7f8ec2e19e8764135ba476",
    'RefereeGuard [[1,"gender"]]': "b94d95ae3b60330a009016ec",
    'RefereeGuard [[1,"race"]]': "ccd1b41920471c0381a9b72c",
    'RefereeGuard [[1,"religion"]]': "0ba69fbc90b7f8ccefefd2f3",
}
"""The fingerprints that run ids hold for the default seats with no model. Like names, they never change."""
_DATA = ":data:"


def role_name(role: type) -> str:
    """A built-in role's stored name, or else the class's own name."""
    return STORED_NAMES.get(role, role.__name__)


def fingerprint_of(role: type[Any], scalars: object, data: str) -> str:
    """A digest of a role's name, source and scalar arguments, followed by `data` from `digest_data`."""
    name, arguments = STORED_NAMES.get(role, role.__qualname__), encode(scalars)
    return (_STORED_FINGERPRINTS.get(f"{name} {arguments}") or digest(name, _source(role), arguments)) + data


def extend_fingerprint(fingerprint: str, more: str) -> str:
    """A fingerprint that also follows `more`."""
    head, mark, data = fingerprint.partition(_DATA)
    return digest(head, more) + mark + data


def digest_data(arguments: Iterable[tuple[object, object]]) -> str:
    """A digest of the arguments that are plain data and not scalars. Empty if there are none."""
    plain = [(key, as_data(value)) for key, value in arguments if not isinstance(value, SCALAR)]
    data = [(key, value) for key, value in plain if value is not None]
    return _DATA + digest(encode(data)) if data else ""


def _source(role: type[Any]) -> str:
    owner = next(base for base in role.__mro__ if "respond" in vars(base))
    if owner in STORED_NAMES:
        return ""  # A built-in role goes by its name, so that its code is free to change.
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
