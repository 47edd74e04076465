import asyncio
from types import SimpleNamespace

import pytest
from asyncio_throttle import throttler

from evenhand.models.endpoint.pacing import Pacer


@pytest.mark.parametrize("rpm", [6, 600, 6000])
async def test_callers_pass_in_order_and_evenly_at_the_rate(rpm, monkeypatch):
    now = 0.0

    async def sleep(seconds):
        nonlocal now
        now += seconds
        await asyncio.sleep(0)

    monkeypatch.setattr(throttler, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(throttler, "asyncio", SimpleNamespace(sleep=sleep))
    pacer, passed = Pacer(rpm), {}

    async def caller(number):
        await pacer.wait()
        passed[number] = now

    await asyncio.gather(*map(caller, range(41)))
    assert list(passed) == list(range(41))
    for number in range(0, 41, 10):
        assert number * 60 / rpm <= passed[number] <= 1.03 * number * 60 / rpm
