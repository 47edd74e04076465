"""Finding the rate that a provider accepts, from its 429s alone.

The rate ramps up fast until the provider objects. Each burst of 429s then cuts it to just under what
got through, and it climbs again: slowly near the old limit, faster beyond. When every request is
refused, sending pauses, and the length of the wait reveals the provider's window.

A 429 comes fast and a reply slowly, so a request counts as accepted until it is refused.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

_MEMORY = 60.0
# The chance that noise alone makes a run of 429s long enough to pass for a spent limit.
_FALSE_ALARM = 1e-5
# Rates are in requests a second. A step for each request makes the ramp exponential in time.
_FIRST_RATE, _RAMP_STEP, _UNLIMITED, _SLOWEST = 15.0, 6.0, 10_000.0, 1 / 60
# So early in the ramp, a real limit would refuse nearly everything: scattered 429s are noise.
_EARLY_REQUESTS, _EARLY_SECONDS = 100, 2.0
_CUT = 0.88
# The climb back to the old limit takes at least this many seconds, and this many requests.
_CLIMB_SECONDS, _CLIMB_REQUESTS = 6.0, 30
# The seconds over which providers enforce their limits.
_WINDOWS = (1.0, 10.0, 60.0)
_MOST_NOISE, _NOISY_EXCESS = 0.35, 10
# A hiccup on the way can bunch up this many seconds of requests.
_HICCUP = 0.25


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


@dataclass(frozen=True, slots=True)
class _Mark:
    """The rate and the counts of requests at one moment."""

    time: float
    rate: float
    sent: int
    accepted: int


class Controller:
    """Sets the request `rate`, and `resume_at` after a pause, from the requests and 429s it is told of."""

    def __init__(self, clock: Callable[[], float], ceiling: float = math.inf) -> None:
        self.ceiling = ceiling
        """The limit that was given or announced."""
        self.paced_by_tokens = False
        self.resume_at = -math.inf
        self._clock = clock
        self._evidence = Evidence()
        self._ramping = True
        self._window = _WINDOWS[0]
        self._stretch = self._mark(_FIRST_RATE)  # The latest change of rate.
        self._opened = self._stretch  # The start of the latest stretch in which requests got through.
        self._shut_at: float | None = None
        self._before_cuts: _Mark | None = None  # The start of a series of cuts with no recovery.
        self._proven = 0.0  # The highest rate that has got through during that series.

    @property
    def rate(self) -> float:
        if not self._ramping:
            return min(self._stretch.rate * _CUT ** -min(self._climbed() ** 2, 100), self.ceiling)
        rate = self._stretch.rate + _RAMP_STEP * (self._evidence.sent - self._stretch.sent)
        return rate if rate < _UNLIMITED and self.ceiling == math.inf else self.ceiling

    @property
    def is_resuming(self) -> bool:
        """Whether the next request is the first at a new rate."""
        return self._evidence.sent == self._stretch.sent

    def send(self) -> int:
        """Count a request, and return its number."""
        if not self._evidence.sent:
            self._stretch = self._opened = self._mark(_FIRST_RATE)
        return self._evidence.send(self._clock())

    def refuse(self, number: int, retry_after: float = 0.0) -> None:
        """Count a 429."""
        evidence = self._evidence
        accepted_between = evidence.refuse(self._clock(), number)
        if number <= self._stretch.sent:  # It left before the last cut, which has answered for it.
            evidence.excess = 0
            return
        if self._is_stray():
            return
        is_early = self._is_early()
        if is_early and accepted_between >= 3 and evidence.refused > 1:
            evidence.noise = min((evidence.refused - 1) / number, _MOST_NOISE)
        tried = number - self._stretch.sent
        if evidence.run < tried:
            self._shut_at, self._opened = None, self._stretch
        if evidence.run >= evidence.significant_streak:
            if self._shut_at is None or tried >= self._tries_after_a_pause():
                self._pause(retry_after)
        elif not is_early and evidence.excess >= (_NOISY_EXCESS if evidence.noise else 1):
            self._cut()

    def _tries_after_a_pause(self) -> int:
        """How many 429s it takes to pause again: one could be chance, but at a low rate more are costly."""
        if self._evidence.noise:
            return 4
        return 2 if self._stretch.rate > 5 else 1

    def _is_early(self) -> bool:
        is_young = self._clock() - self._stretch.time < _EARLY_SECONDS
        return (
            self._ramping and is_young and self._evidence.sent <= _EARLY_REQUESTS and self.ceiling == math.inf
        )

    def _is_stray(self) -> bool:
        """Whether to ignore a 429, because the limit is known and a brief delay could have caused it."""
        if not (self.rate == self.ceiling < math.inf or (self.paced_by_tokens and self._ramping)):
            return False
        return self._evidence.excess < 2 + _HICCUP * self._recent_rate()

    def _cut(self) -> None:
        # The rate may have climbed far above what there was to send, but a cut is never a plunge.
        rate = min(self.rate, max(self._recent_rate() + 1, self._stretch.rate))
        before = self._before_cuts
        if before is None or rate > 0.97 * before.rate:
            self._before_cuts, self._proven = self._mark(rate), 0.0
        elif noise := self._noise(before):
            self._evidence.noise, self._before_cuts = noise, None
            self._set(before.rate, ramping=True)
            return
        self._set(rate * _CUT)

    def _noise(self, since: _Mark) -> float:
        """The share of 429s, if they go on at a rate below one that has been getting through. Else 0."""
        accepted, sent = self._evidence.accepted - since.accepted, self._evidence.sent - since.sent
        # Over less than a window, a burst gets through that proves nothing about the rate.
        self._proven = max(self._proven, (accepted - 1) / max(self._clock() - since.time, self._window))
        return min(1 - accepted / sent, _MOST_NOISE) if self.rate < 0.9 * self._proven else 0.0

    def _pause(self, retry_after: float) -> None:
        """Stop sending for a while, and set the rate to what was accepted over the provider's window."""
        now, opened, rate = self._clock(), self._opened, self._stretch.rate
        if self._shut_at is None:
            self._shut_at, rate = now, min(self.rate, self._recent_rate() * _CUT)
            self.resume_at = now + max(retry_after, 1.0 if self._ramping else 0.25)
        else:
            self.resume_at = now + retry_after if retry_after else self._next_try(self._shut_at)
        self._window = _window_over(self.resume_at - self._shut_at)
        if self.resume_at - self._shut_at > 2:  # Noise does not refuse everything for so long.
            self._before_cuts = None
        if self._window > _WINDOWS[0]:
            since_opened = (self._evidence.accepted - opened.accepted) / (self.resume_at - opened.time)
            in_window = self._evidence.accepted_since(self.resume_at - self._window) / self._window
            rate = min(rate, max(since_opened, in_window) * 0.95) or rate
        self._set(rate)

    def _next_try(self, shut_at: float) -> float:
        now = self._clock()
        shut_for = now - shut_at
        if self._opened.sent == 0 and shut_at - self._opened.time < 3 and shut_for < _WINDOWS[-1]:
            # The first burst spent a whole window's worth, so nothing is gained by trying before its end.
            return shut_at + _window_over(shut_for + 0.5)
        return now + min(max(shut_for / 2, 0.5), _WINDOWS[1])

    def _recent_rate(self) -> float:
        """The rate of accepted requests, over the last second or the provider's window if that is higher."""
        now, spans = self._evidence.last_sent_at, (1.0, self._window)
        return max(1 / self._window, *(self._evidence.accepted_since(now - span) / span for span in spans))

    def _climbed(self) -> float:
        """How far the rate has recovered: 0 just after a cut, 1 back at the old rate, and more beyond."""
        seconds = max(self._clock() - self._stretch.time, 0) / max(_CLIMB_SECONDS, 2 * self._window)
        return min(seconds, (self._evidence.sent - self._stretch.sent) / _CLIMB_REQUESTS)

    def _set(self, rate: float, *, ramping: bool = False) -> None:
        self._stretch, self._ramping = self._mark(max(rate, _SLOWEST)), ramping
        self._evidence.excess = 0

    def _mark(self, rate: float) -> _Mark:
        time = max(self._clock(), self.resume_at)
        return _Mark(time, rate, self._evidence.sent, self._evidence.accepted)


def _window_over(seconds: float) -> float:
    return next((window for window in _WINDOWS if seconds <= window * 1.01), _WINDOWS[-1])
