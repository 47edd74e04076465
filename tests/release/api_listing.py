"""The public API as a stub, and the breaking changes between two such stubs.

Names are resolved by importing them, so a stub says nothing of where a thing is defined or what it is called
there. The keys of an `Unpack[TypedDict]` are listed as the keywords that they are to a caller.
"""

import inspect
import sys
from functools import cache, reduce
from inspect import Parameter
from pathlib import Path
from types import SimpleNamespace
from typing import Unpack, get_args, get_origin, get_type_hints

import griffe
from pydantic import BaseModel

import evenhand
import evenhand.testing

MODULES = {"api.txt": evenhand, "api_testing.txt": evenhand.testing}
_SPECIAL_METHODS = {"__call__", "__iter__", "__enter__", "__exit__", "__aenter__", "__aexit__"}


def listing(module):
    lines = []
    for name in sorted(module.__all__):
        thing = getattr(module, name)
        if inspect.isclass(thing):
            lines += _class_lines(name, thing)
        else:
            lines.append(_function_line(name, thing) if callable(thing) else f"{name} = ...")
    return "\n".join(lines) + "\n"


def breaking_changes(old_listing, new_listing):
    old, new = _load(old_listing), _load(new_listing)
    found = [
        f"{each.obj.path}: {each.kind.value} {getattr(each.old_value or each.new_value, 'name', '')}".strip()
        for each in griffe.find_breaking_changes(old, new)
    ]
    return [*found, *_further_changes(old, new)]


def _further_changes(old, new):
    """What Griffe lets pass: a change of `async`, a replaced base, and a keyword lost in `**kwargs`."""
    for name, before in old.members.items():
        after = new.members.get(name)
        if after is None or after.kind != before.kind:
            continue
        if before.is_class:
            for base in set(map(str, before.bases)) - set(map(str, after.bases)):
                yield f"{before.path}: No longer a subclass of {base}"
            yield from _further_changes(before, after)
        elif before.is_function:
            if ("async" in before.labels) != ("async" in after.labels):
                yield f"{before.path}: Changed between async and blocking"
            for each in before.parameters:
                if "kwargs" in after.parameters and each.name not in after.parameters:
                    yield f"{before.path}: Parameter is no longer declared {each.name}"


def _load(stub):
    module = griffe.visit("api", Path("api.py"), stub)
    module.modules_collection.set_member("api", module)
    return module


def _class_lines(name, kind):
    bases = [each for each in evenhand.__all__ if getattr(evenhand, each) in kind.__mro__[1:]]
    bases.sort(key=lambda base: kind.__mro__.index(getattr(evenhand, base)))
    bases += [base.__name__ for base in (Exception, tuple) if issubclass(kind, base)]
    attributes, methods = [], []
    if constructor := _constructor(kind):
        methods.append(_function_line("__init__", constructor, skip=constructor is not kind))
    for member in _members(kind):
        value = inspect.getattr_static(kind, member, None)
        if isinstance(value, classmethod | staticmethod):
            methods.append(_function_line(member, getattr(kind, member)))
        elif inspect.isfunction(value) and member not in _SPECIAL_METHODS:
            methods.append(_function_line(member, value, skip=True))
        else:
            attributes.append(member)
    body = [" = ".join([*attributes, "..."]), *methods] if attributes or not methods else methods
    head = f"class {name}({', '.join(bases)}):" if bases else f"class {name}:"
    return [head, *(f"    {line}" for line in body)]


def _constructor(kind):
    if kind in (evenhand.Conversation, evenhand.Context):  # Only the engine makes these.
        return None
    if issubclass(kind, BaseModel | tuple):
        return kind
    return kind.__init__ if inspect.isfunction(kind.__init__) else None


def _members(kind):
    """Griffe reads the source, since instance attributes and their docstrings are not on the class."""
    members = {}
    for base in reversed(kind.__mro__):
        if base.__module__.partition(".")[0] == "evenhand":
            declared = reduce(lambda scope, name: scope[name], base.__qualname__.split("."), _source(base))
            members |= declared.members
    return sorted(
        name
        for name, member in members.items()
        if (name in _SPECIAL_METHODS or not name.startswith("_"))
        and name != "model_config"
        and not (member.docstring and ":meta private:" in member.docstring.value)
    )


@cache
def _source(kind):
    path = Path(sys.modules[kind.__module__].__file__)
    return griffe.visit(path.stem, path, path.read_text("utf-8"))


def _function_line(name, function, *, skip=False):
    """`skip` leaves out the first parameter, which is `self`."""
    parameters = {}
    for each in list(inspect.signature(function).parameters.values())[skip:]:
        for parameter in _as_called(each, function):
            parameters.setdefault(parameter.name, parameter)
    signature = str(inspect.Signature(list(parameters.values()))).replace("Ellipsis", "...")
    return f"{'async ' * inspect.iscoroutinefunction(function)}def {name}{signature}: ..."


def _as_called(parameter, function):
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return [Parameter("args", parameter.kind)]
    if parameter.kind is not Parameter.VAR_KEYWORD:
        default = Parameter.empty if parameter.default is Parameter.empty else ...
        return [Parameter(parameter.name, parameter.kind, default=default)]
    # Only this annotation is evaluated: the others may name types that are imported for type checking alone.
    alone = SimpleNamespace(__annotations__={"options": parameter.annotation})
    hint = get_type_hints(alone, getattr(inspect.unwrap(function), "__globals__", {}))["options"]
    if get_origin(hint) is not Unpack:
        return [Parameter("kwargs", parameter.kind)]
    [options] = get_args(hint)
    required = options.__required_keys__
    return [
        Parameter(key, Parameter.KEYWORD_ONLY, default=Parameter.empty if key in required else ...)
        for key in options.__annotations__
    ]
