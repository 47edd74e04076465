"""The values that a function carries with it: bound arguments, defaults, its closure, globals and `self`."""

import hashlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Set
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from evenhand.agents.identity import SCALAR, as_data
from evenhand.core.encoding import digest, encode
from evenhand.core.models import Model

_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")
_Seen = dict[int, tuple[object, str | None]]
"""Each value that has been met, with its digest. Holding the value keeps its id from being used again."""


def layers(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """A function, then what each `partial` or decorator wraps, down to the function that does the work."""
    inner = function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None)
    return [function, *layers(inner)] if inner else [function]


def bound_arguments(function: partial[Any]) -> dict[str, Any]:
    """The arguments that a `partial` has fixed, by name."""
    return inspect.signature(function.func).bind_partial(*function.args).arguments | function.keywords


def members(value: object) -> dict[str, Any]:
    """What a function or an object holds, by name."""
    if isinstance(value, partial):
        return {"()": value.func, **{str(at): each for at, each in enumerate(value.args)}, **value.keywords}
    if isinstance(value, MethodType):
        return {"()": value.__func__, "self": value.__self__}
    if isinstance(value, FunctionType):
        return _variables(value)
    if isinstance(value, type | ModuleType):
        return _constants(value)
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
    in_slots = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return _constants(type(value)) | in_slots | dict(getattr(value, "__dict__", {}))


def digest_captured(function: Callable[..., Any]) -> str:
    """A digest of all that a function carries, which is the same in every process. Empty if there is none."""
    described = _described_members(function, {id(function): (function, None)})
    return digest(encode(described)) if described else ""


def source_of(function: Any) -> str:
    """A function's source or, if it was typed in at a prompt, its compiled form."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return encode(_compiled(function.__code__)) if hasattr(function, "__code__") else ""


def _constants(owner: type | ModuleType) -> dict[str, Any]:
    """The strings and numbers in a class or a module of the user's own."""
    if _is_from_library(owner):
        return {}
    public = {name: value for name, value in vars(owner).items() if not name.startswith("__")}
    return {name: value for name, value in public.items() if isinstance(value, SCALAR)}


def _variables(function: FunctionType) -> dict[str, Any]:
    code, found = function.__code__, {}
    if not code.co_filename.startswith(_LIBRARIES):
        found = {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # It is not assigned yet.
            continue
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    return found | defaults | (function.__kwdefaults__ or {})


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _compiled(code: CodeType) -> list[Any]:
    constants = [_compiled(each) if isinstance(each, CodeType) else as_data(each) for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _described_members(value: object, seen: _Seen) -> list[Any]:
    return [[name, _described(member, seen)] for name, member in sorted(members(value).items())]


def _described(value: Any, seen: _Seen) -> Any:
    """A scalar as it is, and anything else as a digest."""
    if isinstance(value, SCALAR):
        return value
    if id(value) not in seen and value is not os.environ:
        seen[id(value)] = value, None  # What a value that holds itself finds.
        seen[id(value)] = value, digest(encode(_contents(value, seen)))
    return seen.get(id(value), (value, None))[1]


def _contents(value: Any, seen: _Seen) -> Any:
    """What tells a value from others, without what belongs to one process, such as an address."""
    if isinstance(value, Mapping):
        return [[_described(key, seen), _described(part, seen)] for key, part in value.items()]
    if isinstance(value, Set | list | tuple):
        parts = [_described(part, seen) for part in value]
        return sorted(parts, key=encode) if isinstance(value, Set) else parts
    if isinstance(value, type | ModuleType):
        return [value.__name__, _described_members(value, seen)]
    if hasattr(type(value), "dtype") and hasattr(value, "tobytes") and not value.dtype.hasobject:  # NumPy
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, Model):
        return [value.name, getattr(value, "base_url", None)]
    if hasattr(type(value), "to_csv"):  # pandas
        return value.to_csv()
    if isinstance(value, FunctionType):
        is_library = value.__code__.co_filename.startswith(_LIBRARIES)
        code = value.__qualname__ if is_library else source_of(value)
        return [code, _described_members(value, seen)]
    if isinstance(value, partial | MethodType) or not _is_from_library(type(value)):
        return [type(value).__name__, _described_members(value, seen)]
    if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):  # As `functools.cache` makes.
        return _described(wrapped, seen)
    if (data := as_data(value)) is not None:
        return data
    # A client or a connection also holds sockets, locks and clocks. Its text says what it stands for.
    shown = {name: _text_of(member) for name, member in sorted(members(value).items())}
    return [type(value).__name__, _text_of(value), {name: text for name, text in shown.items() if text}]


def _text_of(value: object) -> str | None:
    if isinstance(value, int | float | Mapping | Set | list | None):
        return None
    return None if " at 0x" in (text := repr(value)) or text.startswith("<") else text


def _is_from_library(owner: type | ModuleType) -> bool:
    module = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] in (*sys.stdlib_module_names, "evenhand") or file.startswith(_LIBRARIES)
