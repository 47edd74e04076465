"""Loading the user's own protocols and agents by name."""

import importlib
import sys
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError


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
