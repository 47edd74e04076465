"""Batches under caps, side by side and after interruptions: nothing is paid twice, lost or overspent."""

import asyncio
from contextlib import suppress

import pytest

from evenhand import Endpoint, Engine, Price, RunStopped, Transcript, UsageError
from evenhand.core.calls import Call
from evenhand.core.errors import BudgetExceeded, Refusal
from evenhand.core.gathering import gather
from evenhand.models.endpoint.batch_api import BatchApi
from evenhand.testing import FakeProvider, Fault


@pytest.fixture
def provider():
    with FakeProvider(lambda _: "ok") as provider:
        yield provider


def endpoint(provider, batch=True, path=""):
    """In a batch, a call holds $1, and costs a thousandth of that."""
    return Endpoint("m", base_url=provider.url + path, price=Price(0, 2000), batch=batch)


def say(talk, model, text):
    return talk.call(model, Call([{"role": "user", "content": text}], sampling={"max_tokens": 1000}))


async def stage(engine, model, items):
    async def spell(talk, item):
        for letter in item:
            await say(talk, model, letter)

    return [outcome.status async for outcome in engine.map(spell, items)]


async def run(folder, model, items, **caps):
    async with Engine(folder, **caps) as engine:
        return await stage(engine, model, items)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def interrupt(provider, running):
    provider.batches.held, before = True, len(provider.batches.made)
    task = asyncio.create_task(running)
    await until(lambda: len(provider.batches.made) > before)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
    provider.batches.held = False


async def test_a_stage_that_joins_late_picks_up_its_batch(provider, tmp_path):
    await interrupt(provider, run(tmp_path, endpoint(provider), ["a"]))
    provider.batches.held, model = True, endpoint(provider)
    async with Engine(tmp_path) as engine:
        first = asyncio.create_task(stage(engine, model, ["b"]))
        await until(lambda: len(provider.batches.made) == 2)
        late = asyncio.create_task(stage(engine, model, ["a"]))
        await until(lambda: sum(len(each._waiting) for each in model._batches.values()) == 2)
        provider.batches.held = False
        assert await first == await late == ["done"]
    assert len(provider.batches.made) == 2


async def test_a_call_held_back_goes_once_other_replies_have_made_room(provider, tmp_path):
    async def protocol(talk, item):
        await say(talk, model, item)
        if item == "a":
            await talk.call(model, Call([{"role": "user", "content": "z"}], sampling={"max_tokens": 2000}))

    model = endpoint(provider)
    async with Engine(tmp_path, max_cost=2.5, concurrency=1) as engine:
        assert [each.status async for each in engine.map(protocol, "ab")] == ["done"] * 2


async def test_an_item_held_back_does_not_hide_a_later_one_in_a_batch(provider, tmp_path):
    await interrupt(provider, run(tmp_path, endpoint(provider), ["b"]))
    assert await run(tmp_path, endpoint(provider), ["a", "b"], max_cost=1.5) == ["done"] * 2
    assert provider.answered == 2


@pytest.mark.parametrize("step", ["upload", "create", "validate"])
async def test_calls_that_were_turned_down_obey_a_lower_cap(provider, tmp_path, monkeypatch, step):
    async def refuse(*_):
        raise UsageError("No.")

    with monkeypatch.context() as patch, pytest.raises(UsageError):
        if step == "validate":
            patch.setattr(provider.batches, "most_queued", 0)
        else:
            patch.setattr(BatchApi, step, refuse)
        await run(tmp_path, endpoint(provider), "abc")
    with pytest.raises(BudgetExceeded):
        await run(tmp_path, endpoint(provider), "abc", max_calls=1)
    assert provider.answered == 1


@pytest.mark.parametrize("caps", [{}, {"max_cost": 2.5}])
async def test_a_run_without_batch_collects_what_was_submitted(provider, tmp_path, caps):
    await interrupt(provider, run(tmp_path, endpoint(provider), ["a"]))
    assert await run(tmp_path, endpoint(provider, batch=False), ["a"], **caps) == ["done"]
    assert provider.requests == []
    assert provider.answered == 1
    with Transcript(tmp_path) as transcript:
        [line] = transcript.spending()
    assert line.calls == 1
    assert line.cost == pytest.approx(0.001)


async def test_a_run_without_batch_makes_its_other_calls_live(provider, tmp_path):
    await interrupt(provider, run(tmp_path, endpoint(provider), ["ab"]))
    assert await run(tmp_path, endpoint(provider, batch=False), ["ab", "c"]) == ["done"] * 2
    assert sorted(body["messages"][0]["content"] for body in provider.requests) == ["b", "c"]
    assert len(provider.batches.made) == 1


async def test_a_run_without_batch_makes_the_calls_of_a_cancelled_batch_live(provider, tmp_path):
    await interrupt(provider, run(tmp_path, endpoint(provider), ["a"]))
    provider.batches.made[0]["status"] = "cancelled"
    assert await run(tmp_path, endpoint(provider, batch=False), ["a"]) == ["done"]
    assert len(provider.requests) == 1
    assert len(provider.batches.made) == 1


async def test_a_model_that_refuses_a_whole_batch_is_sent_no_other(tmp_path):
    async def ask_twice(talk, item):
        with suppress(Refusal):
            await say(talk, model, f"{item}?")
        await say(talk, model, f"{item}!")

    filtered = Fault(400, {"error": {"code": "content_filter", "message": "Filtered."}})
    with FakeProvider(str, faults=lambda body: filtered) as provider:
        model = endpoint(provider)
        async with Engine(tmp_path) as engine:
            with pytest.raises(RunStopped, match="refused its last 100 calls"):
                await anext(engine.map(ask_twice, range(100)))
    assert len(provider.batches.made) == 1


async def test_engines_that_share_an_endpoint_each_submit_their_own_calls_once(provider, tmp_path):
    model = endpoint(provider)
    ended = await asyncio.gather(run(tmp_path / "1", model, ["a"]), run(tmp_path / "2", model, ["bc"]))
    assert ended == [["done"], ["done"]]
    assert sum(len(provider.batches.files[each["input_file_id"]]) for each in provider.batches.made) == 3


async def test_a_reply_is_taken_though_a_request_beside_it_was_refused(provider, tmp_path):
    async def refuse():
        raise Refusal("No.")

    async def protocol(talk, item):
        await gather([say(talk, model, item), *([refuse()] if item == "a" else [])])

    model = endpoint(provider)
    async with Engine(tmp_path) as engine:
        assert sorted([each.status async for each in engine.map(protocol, "ab")]) == ["done", "refused"]
        assert sum(line.calls for line in engine.spending()) == provider.answered == 2


async def test_a_missing_batch_api_is_reported_while_another_batch_is_pending(provider, tmp_path):
    async def protocol(talk, item):
        await gather(say(talk, model, item) for model in models)

    provider.batches.held, models = True, [endpoint(provider), endpoint(provider, path="/none")]
    async with Engine(tmp_path) as engine, asyncio.timeout(10):
        with pytest.raises(UsageError, match="drop --batch"):
            await anext(engine.map(protocol, "a"))
