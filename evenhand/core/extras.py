"""The error for an optional package that is not installed."""

import shlex
import sys
from importlib.util import find_spec

from evenhand.core.errors import UsageError


def missing_packages(feature: str, *requirements: str) -> UsageError:
    """An error with the command that installs packages beside Evenhand, however that was installed."""
    has_pip = find_spec("pip") is not None  # The environments that uv makes have none.
    python = sys.executable
    install = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", python]
    return UsageError(f"{feature} needs more than is installed. Run: {shlex.join([*install, *requirements])}")
