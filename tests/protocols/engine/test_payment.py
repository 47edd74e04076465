import asyncio
import shutil

import pytest

from evenhand import BudgetExceeded, Call, CallFailed, Endpoint, Engine, Price, Transcript, Usage, UsageError
from evenhand.testing import FakeProvider, Fault, ScriptedModel

PRICE = Price(1, 2)


async def call_each(folder, model, count=10, **caps):
    async def ask(talk, number):
        return (await talk.call(model, Call([{"role": "user", "content": str(number)}]))).text

    async with Engine(folder, **caps) as engine:
        outcomes = [outcome async for outcome in engine.map(ask, range(count))]
        return outcomes, engine.spending()


def spent(folder):
    with Transcript(folder) as transcript:
        return transcript.spending()


async def test_a_call_in_flight_when_the_process_dies_counts_against_the_cap(tmp_path):
    def copy_the_folder_as_a_crash_would_leave_it(call):
        if not (tmp_path / "crashed").exists():
            shutil.copytree(tmp_path / "run", tmp_path / "crashed")
        return "yes"

    await call_each(tmp_path / "run", ScriptedModel(copy_the_folder_as_a_crash_would_leave_it), max_calls=10)
    with pytest.raises(BudgetExceeded):
        await call_each(tmp_path / "crashed", model := ScriptedModel(lambda call: "yes"), max_calls=10)
    assert len(model.calls) == 9
    assert spent(tmp_path / "run")[0].calls == 10


async def test_a_call_that_is_abandoned_counts_even_without_a_cap(tmp_path):
    model = ScriptedModel(lambda call: "yes", latency=60, price=PRICE)
    task = asyncio.create_task(call_each(tmp_path, model, 3))
    while len(model.calls) < 3:
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    [line] = spent(tmp_path)
    assert line.calls == 3
    assert line.cost > 3 * PRICE.cost(Usage(0, 1024))


@pytest.mark.parametrize("retries", [0, 1, 8])
async def test_attempts_that_time_out_count_against_the_cap(tmp_path, retries):
    with FakeProvider(lambda body: "yes", faults=lambda body: Fault(delay=5)) as provider:
        model = Endpoint("m", base_url=provider.url, timeout=0.1, retries=retries)
        with pytest.raises(BudgetExceeded):
            await call_each(tmp_path, model, max_calls=3)
    assert len(provider.requests) == 3
    assert spent(tmp_path)[0].calls == 3


async def test_the_running_totals_match_the_record_after_billed_errors(tmp_path):
    failed = {
        "choices": [{"finish_reason": "error"}],
        "usage": {"prompt_tokens": 500, "completion_tokens": 7},
    }
    with FakeProvider(lambda body: "yes", faults=lambda body: Fault(200, failed)) as provider:
        model = Endpoint("m", base_url=provider.url, retries=1, price=PRICE)
        [outcome], [line] = await call_each(tmp_path, model, 1, max_cost=1)
    assert isinstance(outcome.error, CallFailed)
    assert (line.calls, line.usage) == (2, Usage(1000, 14))
    assert spent(tmp_path) == [line]


async def test_a_call_that_is_turned_down_leaves_no_charge(tmp_path):
    with FakeProvider(lambda body: "yes", api_key="right") as provider, pytest.raises(UsageError):
        await call_each(tmp_path, Endpoint("m", base_url=provider.url, api_key="wrong"), max_calls=5)
    assert spent(tmp_path) == []


async def test_a_collected_batch_counts_once_against_a_later_cap(tmp_path):
    with FakeProvider(lambda body: "yes") as provider:
        provider.batches.held = True
        task = asyncio.create_task(call_each(tmp_path, Endpoint("m", base_url=provider.url, batch=True), 4))
        while not provider.batches.made:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        provider.batches.held = False
        await call_each(tmp_path, Endpoint("m", base_url=provider.url), 4)
        with pytest.raises(BudgetExceeded):
            await call_each(tmp_path, Endpoint("m", base_url=provider.url), 10, max_calls=9)
    assert len(provider.requests) == 5
    assert provider.answered == 9


def test_a_cache_write_costs_a_quarter_more_and_is_reserved():
    call = Call([{"role": "user", "content": "x" * 1000}])
    assert PRICE.cost(Usage(1000, cache_write=1000)) == pytest.approx(1.25 * PRICE.cost(Usage(1000)))
    assert call.highest_usage().cache_write == call.highest_usage().input
