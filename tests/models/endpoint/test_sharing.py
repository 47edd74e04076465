import asyncio
import pickle

from evenhand import Call, Endpoint, Engine
from evenhand.testing import FakeProvider, Fault


async def run(folder, model, items):
    async def say(talk, text):
        await talk.call(model, Call([{"role": "user", "content": text}]))

    async with Engine(folder) as engine:
        return [outcome.status async for outcome in engine.map(say, items)]


async def test_an_engine_that_ends_leaves_anothers_calls_in_flight(tmp_path):
    def faults(body):
        return Fault(delay=1) if body["messages"][0]["content"] == "slow" else None

    with FakeProvider(lambda body: "ok", faults=faults) as provider:
        model = Endpoint("m", base_url=provider.url, retries=0)
        slow = asyncio.create_task(run(tmp_path / "slow", model, ["quick", *["slow"] * 20]))
        while len(provider.requests) < 21:
            await asyncio.sleep(0.01)
        await run(tmp_path / "quick", model, ["quick"])
        assert await slow == ["done"] * 21
    assert len(provider.requests) == 22
    assert model._connections == {}


def test_an_endpoint_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(Endpoint("m", rpm=60))).rpm == 60
