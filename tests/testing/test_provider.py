import asyncio

import aiohttp
import pytest

from evenhand.testing.provider import FakeProvider, Fault


async def post(provider, model="m"):
    async with aiohttp.request("POST", f"{provider.url}/chat/completions", json={"model": model}) as response:
        return response.status, await response.json()


async def test_it_answers_and_counts():
    with FakeProvider(lambda body: body["model"].upper(), keep_requests=False) as provider:
        status, body = await post(provider)
    assert (status, body["choices"][0]["message"]["content"]) == (200, "M")
    assert (provider.answered, provider.peak_in_flight, provider.requests) == (1, 1, [])


async def test_a_delayed_request_holds_up_neither_others_nor_the_end():
    with FakeProvider(
        str, faults=lambda body: Fault(delay=600) if body["model"] == "slow" else None
    ) as provider:
        slow = asyncio.create_task(post(provider, "slow"))
        while not provider.requests:
            await asyncio.sleep(0.01)
        await post(provider)
    assert (provider.answered, provider.peak_in_flight) == (1, 2)
    with pytest.raises(aiohttp.ClientError):
        await slow


async def test_it_checks_the_key():
    with FakeProvider(str, api_key="key") as provider:
        status, _ = await post(provider)
    assert status == 401


async def test_a_mistake_in_the_script_is_raised_at_the_end():
    with pytest.raises(KeyError), FakeProvider(lambda body: body["missing"]) as provider:
        await post(provider)
