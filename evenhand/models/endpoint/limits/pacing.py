"""Spacing requests evenly, because providers enforce a limit a minute over seconds.

A call's tokens are estimated before it is sent. Its `share` is the seconds of a limit that it uses up.
A provider may announce its limits in headers, each of which is optional.
"""

import asyncio
import math
import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

from asyncio_throttle.throttler import Throttler

from evenhand.core.calls import Usage
from evenhand.models.endpoint.limits.controller import Controller
from evenhand.models.endpoint.providers import Provider
from evenhand.models.endpoint.response import tokens_in

# A busy event loop wakes late. Up to this many seconds of lateness are made up.
_CATCH_UP = 0.1
# Requests do not arrive quite as evenly as they leave, so every gap is stretched by this much.
_MARGIN = 1.02
_POLLS_A_PERIOD = 400
# A sleeper looks up this often, in seconds, in case the limit has changed.
_LONGEST_SLEEP = 1.0
_WARM_UP, _WARM_UP_POLL = 1.0, 0.005
_LEARNING_RATE = 0.1
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


class EvenSpacing:
    """Spaces calls evenly."""

    def __init__(self) -> None:
        self.due = -math.inf

    def take(self, now: float, share: float, *, afresh: bool) -> None:
        """Count a call. Set `afresh` for the first after a deliberate pause, so that no time is made up."""
        self.due = max(self.due, now if afresh else now - _CATCH_UP) + share


class PerSecondCap:
    """Keeps calls of unequal size from overfilling any one second while they catch up."""

    def __init__(self, margin: float) -> None:
        self._margin = margin
        self._recent: deque[tuple[float, float]] = deque()
        self._used = 0.0
        self._due = -math.inf

    def due(self, share: float) -> float:
        while self._recent and self._used + share > 1:
            sent, freed = self._recent.popleft()
            self._due = max(self._due, sent + self._used * self._margin)
            self._used -= freed
        return self._due

    def take(self, now: float, share: float) -> None:
        self._recent.append((now, share))
        self._used += share


class Pacer:
    """Lets callers through at the endpoint's limits, first come first served."""

    def __init__(
        self,
        rpm: float | None,
        tpm: float | None,
        clock: Callable[[], float],
        *,
        daily_requests: bool = False,
    ) -> None:
        """Set `daily_requests` for a provider whose request headers count a day."""
        self.controller = Controller(clock, ceiling=rpm / 60 if rpm else math.inf)
        self._rpm, self._tpm = rpm or math.inf, tpm or math.inf
        self._clock = clock
        self._daily_requests = daily_requests
        self._tokens_a_second = self._tpm / 60
        self._unpaced_tokens = 0.0
        self._warm_at: float | None = None
        self._throttler = Throttler(1)
        self._requests, self._tokens = EvenSpacing(), EvenSpacing()
        self._token_ceiling = PerSecondCap(_MARGIN)

    async def wait(self, line: asyncio.Lock, tokens: float) -> int:
        """Wait for a turn, and return the request's number, by which the controller knows it.

        The caller brings the `line`, because a lock belongs to one event loop and the limits outlive it.
        """
        # The throttler's waiters poll, and race each other. Behind a lock only the first in line does.
        async with line:
            await self._warm_up()
            # No call waits out more than a minute: one that large is for the provider to reject.
            share = min(tokens / self._tokens_a_second, 60)
            while (delay := self._due(share) - self._clock()) > 0:
                await asyncio.sleep(min(delay, _LONGEST_SLEEP))
            gap = _MARGIN / (rate := self.controller.rate)
            if gap:
                await self._throttle(math.ceil(rate), gap)
            now, afresh = self._clock(), self.controller.is_resuming
            self._requests.take(now, gap, afresh=afresh)
            if share:
                self._tokens.take(now, share * _MARGIN, afresh=afresh)
                self._token_ceiling.take(now, share)
                self.controller.paced_by_tokens = True
            else:
                self._unpaced_tokens += tokens
            return self.controller.send()

    def read(self, headers: Mapping[str, str]) -> None:
        """Keep to the limits that a response announces, where they are lower than those given."""
        self._warm_at = -math.inf
        if not self._daily_requests and (rpm := limit_a_minute(headers, "requests")):
            self.controller.ceiling = min(rpm, self._rpm) / 60
        if tpm := limit_a_minute(headers, "tokens"):
            self._tokens_a_second = min(tpm, self._tpm) / 60
            if self._unpaced_tokens:  # What left before the limit was known counts against it too.
                share, self._unpaced_tokens = self._unpaced_tokens / self._tokens_a_second, 0.0
                self._tokens.take(self._clock(), min(share, 1), afresh=False)

    async def _warm_up(self) -> None:
        """Hold later requests until the first, which is slow to leave, is answered, or they would bunch."""
        if self._warm_at is None:
            self._warm_at = self._clock() + _WARM_UP
            return
        while self._clock() < self._warm_at:
            await asyncio.sleep(_WARM_UP_POLL)

    def _due(self, share: float) -> float:
        ceiling = self._token_ceiling.due(share)
        return max(self.controller.resume_at, self._requests.due, self._tokens.due, ceiling)

    async def _throttle(self, requests: int, gap: float) -> None:
        """Wait for the throttler. Each period overruns by one late wake-up, so long periods lose least."""
        throttler = self._throttler
        throttler.rate_limit, throttler.period = requests, requests * gap
        throttler.retry_interval = throttler.period / _POLLS_A_PERIOD
        async with throttler:
            pass


class TokenCounter:
    """Counts tokens as a provider does."""

    def __init__(self, provider: Provider) -> None:
        self._with_cap = provider.counted_tokens
        self._correction = 1.0

    def count(self, request: bytes, cap: int) -> float:
        """Estimate a call's tokens for pacing, corrected by what earlier calls used."""
        return self._with_cap(tokens_in(request) * max(self._correction, 1.0), cap)

    def uncorrected(self, request: bytes, cap: int) -> float:
        """Estimate a call's tokens regardless of other calls, so that it is too large always or never."""
        return self._with_cap(tokens_in(request), cap)

    def learn(self, request: bytes, usage: Usage) -> None:
        """Correct later estimates by a call's real usage: some scripts take far more tokens than others."""
        if not usage.estimated:
            self._correction += _LEARNING_RATE * (usage.input / tokens_in(request) - self._correction)


def limit_a_minute(headers: Mapping[str, str], unit: str) -> float | None:
    """The limit on "requests" or "tokens", unless it is missing or covers longer than a minute."""
    limit = _number(headers.get(f"x-ratelimit-limit-{unit}"))
    if limit is None or duration(headers.get(f"x-ratelimit-reset-{unit}", "")) > 61:
        return None
    return limit


def duration(text: str) -> float:
    """The seconds in `6m0s`, `12ms` or a bare number."""
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _DURATION_PART.findall(text))


def _number(text: str | None) -> float | None:
    with suppress(ValueError):
        # Azure sends -1 or 0 for a limit that it does not know.
        if text and 1 <= (number := float(text)) < math.inf:
            return number
    return None
