"""Loading the user's own protocols and agents by name."""

import importlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.protocols.annotation.panel import AnnotationProtocol
from evenhand.protocols.annotation.registry import PROTOCOLS


def load(reference: str) -> Any:
    """The object that `module:name` refers to. The working folder is searched too, as `python -m` does."""
    module_name, _, attribute = reference.partition(":")
    if not (attribute and all(part.isidentifier() for part in module_name.split("."))):
        raise UsageError(f"Write {reference!r} as module:name, for example my_module:my_protocol.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"Cannot load {reference}: there is no module {error.name}; install it or put it in {here}."
        ) from None
    if not hasattr(module, attribute):
        raise UsageError(f"Cannot load {reference}: {module_name} has nothing named {attribute}.")
    return getattr(module, attribute)


def load_protocol(protocol: str | AnnotationProtocol) -> Callable[..., Any]:
    """The annotation protocol with this name, or the user's own once it is checked."""
    if isinstance(protocol, str) and ":" not in protocol:
        if protocol not in PROTOCOLS:
            raise UsageError(
                f"There is no protocol {protocol!r}; use {', '.join(PROTOCOLS)} or module:function."
            )
        return PROTOCOLS[protocol]
    found: AnnotationProtocol = load(protocol) if isinstance(protocol, str) else protocol
    with suppress(TypeError):
        inspect.signature(found).bind("talk", "lineup", "panel")
        if inspect.iscoroutinefunction(found) or inspect.iscoroutinefunction(type(found).__call__):
            return found
    raise UsageError("Write the protocol as `async def name(talk, lineup, panel)`.")
