"""Rate limits as providers enforce them, for the fake provider and for simulations."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Limits:
    """The fake provider's rate limits. As on Azure, a call counts for its prompt's tokens plus its cap."""

    rpm: float | None = None
    tpm: float | None = None
    window: float = 1.0
    """The seconds over which the limits are enforced."""
    kind: Literal["sliding", "fixed", "bucket"] = "sliding"
    headers: bool = False
    """Announce the limits in every response."""
    retry_after: bool = False
    count_refused: bool = False
    """A request that gets a 429 uses up the limit too. A bucket cannot go below empty."""


class RateLimiter:
    """Admits or refuses requests. The time is passed in, so it can be virtual."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        given = {"requests": limits.rpm, "tokens": limits.tpm}
        self._allowances = {unit: _Allowance(limit, limits) for unit, limit in given.items() if limit}

    def admit(self, now: float, tokens: int) -> tuple[bool, dict[str, str]]:
        """Whether the request may pass, and the headers for its response."""
        costs = {"requests": 1, "tokens": tokens}
        wait = max((each.wait(now, costs[unit]) for unit, each in self._allowances.items()), default=0.0)
        headers = {"retry-after": str(math.ceil(wait))} if wait and self._limits.retry_after else {}
        for unit, allowance in self._allowances.items():
            if not wait or self._limits.count_refused:
                allowance.spend(now, costs[unit])
            if self._limits.headers:
                headers[f"x-ratelimit-limit-{unit}"] = f"{allowance.limit:.0f}"
                headers[f"x-ratelimit-remaining-{unit}"] = f"{max(allowance.room, 0):.0f}"
        return not wait, headers


class _Allowance:
    def __init__(self, limit: float, limits: Limits) -> None:
        self.limit = limit
        self.room = self._capacity = limit * limits.window / 60
        self._kind, self._window = limits.kind, limits.window
        self._returns: deque[tuple[float, int]] = deque()
        self._refilled = 0.0

    def wait(self, now: float, cost: int) -> float:
        """Seconds until there is room. A request larger than the whole window needs it empty."""
        self._refill(now)
        short = min(cost, self._capacity) - self.room
        if short <= 1e-6:
            return 0.0
        for time, amount in self._returns:
            short -= amount
            if short <= 1e-6:
                return time - now
        return short * 60 / self.limit

    def spend(self, now: float, cost: int) -> None:
        if self._kind == "bucket":
            self.room = max(self.room - cost, 0)
        else:
            start = now - now % self._window if self._kind == "fixed" else now
            self._returns.append((start + self._window, cost))
            self.room -= cost

    def _refill(self, now: float) -> None:
        if self._kind == "bucket":
            self.room = min(self.room + (now - self._refilled) * self.limit / 60, self._capacity)
            self._refilled = now
        while self._returns and self._returns[0][0] <= now:
            self.room += self._returns.popleft()[1]
