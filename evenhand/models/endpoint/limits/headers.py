"""The limits that a provider announces. Every header is optional."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress

_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|)")
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def limit_a_minute(headers: Mapping[str, str], unit: str) -> float | None:
    """The limit on "requests" or "tokens", unless it is missing or covers longer than a minute."""
    limit = _number(headers.get(f"x-ratelimit-limit-{unit}"))
    if limit is None or duration(headers.get(f"x-ratelimit-reset-{unit}", "")) > 61:
        return None
    return limit


def duration(text: str) -> float:
    """The seconds in `6m0s`, `12ms` or a bare number."""
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))


def _number(text: str | None) -> float | None:
    with suppress(ValueError):
        # Azure sends -1 or 0 for a limit that it does not know.
        if text and 1 <= (number := float(text)) < math.inf:
            return number
    return None
