"""The real pacer against a simulated provider, in virtual time."""

import asyncio
import random
import selectors
from types import SimpleNamespace

import pytest
from asyncio_throttle import throttler

from evenhand.models.endpoint.limits import Pacer
from evenhand.testing.provider import RateLimiter

TOKENS = 1000


class VirtualTime(selectors.SelectSelector):
    """Skips each wait, and wakes up to `lag` seconds late, as a busy loop does."""

    def __init__(self, chance, lag):
        super().__init__()
        self.now, self._chance, self._lag = chance.uniform(100, 160), chance, lag

    def select(self, timeout=None):
        if timeout:
            self.now += timeout + self._chance.uniform(0, self._lag)
        return []


def run(limits, *, rpm=None, tpm=None, seconds=30, noise=0.0, lag=0.002, latency=0.1, callers=64, seed=0):
    chance, limiter = random.Random(seed), RateLimiter(limits)
    time = VirtualTime(chance, lag)
    loop = asyncio.SelectorEventLoop(time)
    loop.time = throttler.time.monotonic = lambda: time.now
    pacer, line, accepted, refused = Pacer(rpm, tpm, loop.time), asyncio.Lock(), [], []

    async def caller():
        while True:
            number = await pacer.wait(line, TOKENS)
            admitted, headers = limiter.admit(time.now, TOKENS)
            admitted = admitted and chance.random() >= noise
            (accepted if admitted else refused).append(number)
            await asyncio.sleep(latency if admitted else 0.01)
            pacer.read(headers)
            if not admitted:
                pacer.controller.refuse(number, wait := float(headers.get("retry-after", 0)))
                await asyncio.sleep(wait + chance.uniform(0.25, 0.5))

    async def main():
        tasks = [asyncio.create_task(caller()) for _ in range(callers)]
        await asyncio.sleep(seconds)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    loop.run_until_complete(main())
    loop.close()
    return len(accepted) / seconds, len(refused) / (len(accepted) + len(refused))


@pytest.fixture
def simulate(monkeypatch):
    """Gives the requests accepted a second, and the share of 429s."""
    monkeypatch.setattr(throttler, "time", SimpleNamespace())
    return run
