import pytest
from roles import YES, Skeptic, asking, claims

from evenhand import BudgetExceeded, Engine, Price, Transcript, UsageError
from evenhand.testing import ScriptedModel

PRICE = Price(input=1000, output=2000)


def spent(folder):
    with Transcript(folder) as transcript:
        return sum(PRICE.cost(line.usage) for line in transcript.spending())


async def test_the_cap_on_calls_counts_those_in_flight_and_earlier_runs(run):
    model = ScriptedModel(lambda _: YES, latency=0.002)
    for cap in (25, 25, 40):
        with pytest.raises(BudgetExceeded, match="--max-calls"):
            await run(asking(Skeptic("first", model)), claims(*range(100)), max_calls=cap)
        assert len(model.calls) == cap
    assert len(await run(asking(Skeptic("first", model)), claims(*range(100)), max_calls=100)) == 100


async def test_the_cap_on_cost_is_nearly_reached_and_never_passed(run, tmp_path):
    model = ScriptedModel(lambda _: YES, latency=0.002, price=PRICE)
    with pytest.raises(BudgetExceeded, match="--max-cost"):
        await run(asking(Skeptic("first", model, max_tokens=50)), claims(*range(500)), max_cost=10)
    assert 9.3 < spent(tmp_path) <= 10


async def test_a_budget_goes_on_whole_conversations(tmp_path):
    agent = Skeptic("first", ScriptedModel(lambda _: YES, latency=0.001))

    async def three_steps(talk, claim):
        return [await talk.ask(agent, claim) for _ in range(3)]

    done = []
    async with Engine(tmp_path, max_calls=61) as engine:
        with pytest.raises(BudgetExceeded):
            async for outcome in engine.map(three_steps, claims(*range(100))):
                done.append(outcome.index)
    assert sorted(done) == list(range(20))


async def test_an_unknown_price_is_asked_for_and_then_covers_earlier_calls(run, tmp_path):
    model = ScriptedModel(lambda _: YES)
    protocol = asking(Skeptic("first", model, max_tokens=50))
    await run(protocol, claims(*range(50)))
    with pytest.raises(UsageError, match="needs the price of scripted"):
        await run(protocol, claims(*range(60)), max_cost=1)

    model.price = PRICE
    with pytest.raises(BudgetExceeded):
        await run(protocol, claims(*range(60)), max_cost=spent(tmp_path))
    assert len(model.calls) == 50


async def test_running_totals_match_the_record_across_resumes(tmp_path):
    protocol = asking(Skeptic("first", ScriptedModel(lambda _: YES, price=PRICE)))
    for count in (5, 12):
        async with Engine(tmp_path) as engine:
            assert len([outcome async for outcome in engine.map(protocol, claims(*range(count)))]) == count
            [running], [recorded] = engine.spending(), engine.transcript.spending()
        assert (running.calls, running.usage) == (count, recorded.usage)
        assert running.cost == pytest.approx(recorded.cost) == pytest.approx(spent(tmp_path))
