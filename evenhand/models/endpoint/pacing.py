"""Spacing requests evenly, because providers enforce a limit a minute over seconds."""

import asyncio
import math

from asyncio_throttle.throttler import Throttler

# Timers are too coarse to space fast requests one by one, so those go in small groups.
_SHORTEST_PERIOD = 0.1
# Each period overruns by up to one poll, so this keeps at least 98% of the rate.
_POLLS_A_PERIOD = 50


class Pacer:
    """Lets `rpm` callers a minute through, first come first served."""

    def __init__(self, rpm: float) -> None:
        gap = 60 / rpm
        group = math.ceil(_SHORTEST_PERIOD / gap)
        period = group * gap
        self._throttler = Throttler(group, period, retry_interval=period / _POLLS_A_PERIOD)
        # The throttler's waiters poll, and race each other. Behind a lock only the first in line does.
        self._line = asyncio.Lock()

    async def wait(self) -> None:
        async with self._line, self._throttler:
            pass
