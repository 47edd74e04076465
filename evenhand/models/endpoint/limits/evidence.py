"""The record of requests and 429s. A 429 comes fast and a reply slowly, so the rest count as accepted."""

import math
from collections import deque
from itertools import takewhile

_MEMORY = 60.0
# The chance that noise alone makes a run of 429s long enough to pass for a spent limit.
_FALSE_ALARM = 1e-5


class Evidence:
    """Tells the 429s that a limit causes from those that come whatever the rate."""

    def __init__(self) -> None:
        self.sent = 0
        self.refused = 0
        self.run = 0
        """How many requests in a row were refused, as of the latest 429."""
        self.excess = 0.0
        """Recent 429s beyond those that noise explains."""
        self.noise = 0.0
        """The share of requests that are refused at any rate."""
        self._latest_refused = 0
        self._sent_at: deque[float] = deque()
        self._refused_at: deque[float] = deque()

    @property
    def accepted(self) -> int:
        return self.sent - self.refused

    @property
    def significant_streak(self) -> float:
        """The number of 429s in a row that is too many to be noise."""
        return max(3, math.log(_FALSE_ALARM, self.noise)) if self.noise else 3

    def send(self, now: float) -> int:
        _note(self._sent_at, now)
        self.sent += 1
        return self.sent

    def refuse(self, now: float, number: int) -> int:
        """Count a 429, and return how many requests were accepted since the last."""
        _note(self._refused_at, now)
        self.refused += 1
        between = max(number - self._latest_refused - 1, 0)
        self._latest_refused = max(number, self._latest_refused)
        if between * self.noise > 12:  # So long a lull means that the noise has ended.
            self.noise = 0.0
        self.run = 1 if between else self.run + 1
        self.excess = max(self.excess - between * (0.02 + 2 * self.noise), 0) + 1
        return between

    @property
    def last_sent_at(self) -> float:
        return self._sent_at[-1]

    def accepted_since(self, start: float) -> int:
        return _count(self._sent_at, start) - _count(self._refused_at, start)


def _note(times: deque[float], now: float) -> None:
    times.append(now)
    while times[0] < now - _MEMORY:
        times.popleft()


def _count(times: deque[float], start: float) -> int:
    return sum(1 for _ in takewhile(lambda time: time >= start, reversed(times)))
