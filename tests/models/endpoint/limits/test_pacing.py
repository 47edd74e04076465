import asyncio
import time

import pytest

from evenhand.models.endpoint.limits import Pacer
from evenhand.testing.provider import Limits


@pytest.mark.parametrize("kind", ["sliding", "fixed", "bucket"])
@pytest.mark.parametrize(("rate", "unit"), [(2, "rpm"), (300, "rpm"), (2, "tpm"), (50, "tpm")])
def test_a_given_limit_is_used_in_full_on_a_busy_loop(simulate, kind, rate, unit):
    limit = {unit: rate * (60 if unit == "rpm" else 60_000)}
    accepted, refused = simulate(Limits(kind=kind, **limit), **limit, lag=0.02, seconds=8)
    assert accepted >= 0.95 * rate
    assert refused < 0.01


@pytest.mark.parametrize("limit", [{"rpm": 600}, {"tpm": 600_000}])
def test_an_announced_limit_is_used_in_full(simulate, limit):
    accepted, refused = simulate(Limits(**limit, headers=True))
    assert accepted >= 9.5
    assert refused < 0.01


@pytest.mark.parametrize(("reset", "daily"), [("2m59.56s", False), ("6s", True)])
def test_a_daily_limit_is_not_taken_for_a_minute(reset, daily):
    pacer = Pacer(600, None, lambda: 0.0, daily_requests=daily)
    pacer.read({"x-ratelimit-limit-requests": "60", "x-ratelimit-reset-requests": reset})
    assert pacer.controller.rate == 10


async def test_callers_pass_in_order_whatever_their_size():
    pacer, line = Pacer(600_000, 6e8, time.monotonic), asyncio.Lock()
    pacer.read({})
    numbers = await asyncio.gather(*(pacer.wait(line, tokens) for tokens in [10_000, 1] * 10))
    assert numbers == list(range(1, 21))
