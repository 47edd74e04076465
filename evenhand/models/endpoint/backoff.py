"""How long to wait before another attempt."""

import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0

# Its own generator, so that retries neither disturb nor follow a seed that the user has set.
_jitter = random.Random()


def backoff(retry: int, at_least: float = 0.0) -> float:
    """Seconds before retry number `retry`, from 0. Jitter keeps calls that failed together apart."""
    ceiling = min(FIRST_WAIT * 2.0 ** min(retry, 32), LONGEST_WAIT)
    return max(at_least, ceiling / 2) + _jitter.uniform(0, ceiling / 2)


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds that the server asks us to wait, or 0."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
    with suppress(KeyError, ValueError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    return 0.0
