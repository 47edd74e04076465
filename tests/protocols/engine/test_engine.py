import asyncio
import itertools

import pytest
from roles import YES, Claim, Finding, Skeptic, asking, claims

from evenhand import Agent, Engine, RunStopped, Transcript, UsageError, Waiting
from evenhand.testing import ScriptedModel


async def test_one_failure_is_never_anothers(run, capsys):
    async def protocol(talk, number):
        return 6 // number

    outcomes = await run(protocol, [3, 0, 2])
    assert [(o.status, o.result) for o in outcomes] == [("done", 2), ("failed", None), ("done", 3)]
    assert "ZeroDivisionError" in capsys.readouterr().err


async def test_a_wrong_request_or_an_unrecordable_result_fails_its_conversation(run):
    async def protocol(talk, wrong_request):
        return await talk.ask(Skeptic("first", ScriptedModel([])), YES) if wrong_request else object()

    wrong, unrecordable = await run(protocol, [True, False])
    assert "first takes a Claim, not a Finding" in str(wrong.error)
    assert unrecordable.status == "failed"


async def test_concurrency_is_bounded(run):
    active, peak = set(), 0

    async def protocol(talk, number):
        nonlocal peak
        active.add(number)
        peak = max(peak, len(active))
        await asyncio.sleep(0.001)
        active.remove(number)

    assert len(await run(protocol, range(30), concurrency=4)) == 30
    assert peak == 4


async def test_items_are_read_lazily_and_leaving_early_leaves_no_task(tmp_path):
    numbers = itertools.count()
    before = asyncio.all_tasks()
    async with Engine(tmp_path) as engine:
        model = ScriptedModel(lambda _: YES, latency=0.01, concurrency=5)
        protocol = asking(Skeptic("first", model))
        outcomes = engine.map(protocol, (Claim(text=str(number)) for number in numbers))
        assert (await anext(outcomes)).result == YES
    assert next(numbers) < 500
    assert sum(line.calls for line in Transcript(tmp_path).spending()) == len(model.calls)
    assert asyncio.all_tasks() == before


async def test_a_stop_lets_calls_in_flight_land(run):
    def script(call):
        return RunStopped("The quota is spent.") if len(model.calls) == 6 else YES

    model = ScriptedModel(script, concurrency=4, latency=0.005)
    protocol = asking(Skeptic("first", model))
    with pytest.raises(RunStopped, match="quota"):
        await run(protocol, claims(*range(50)))
    assert len(model.calls) < 12
    assert all(outcome.status == "done" for outcome in await run(protocol, claims(*range(50))))
    assert len(model.calls) == 51


async def test_a_stalled_model_does_not_hold_up_another(tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.protocols.engine.stage._GRACE", 0)

    class Stalled(ScriptedModel):
        async def complete(self, call, report):
            await asyncio.Event().wait()

    seats = [Skeptic("stalled", Stalled([], concurrency=2)), Skeptic("fast", ScriptedModel(lambda _: YES))]

    async def protocol(talk, number):
        return await talk.ask(seats[number % 2], Claim(text="a"))

    async with Engine(tmp_path) as engine, asyncio.timeout(60):
        outcomes = engine.map(protocol, range(2000))
        assert {(await anext(outcomes)).item for _ in range(1000)} == set(range(1, 2000, 2))


async def test_an_item_that_cannot_be_recorded_is_named(run):
    with pytest.raises(UsageError, match="Item 1 cannot be recorded"):
        await run(lambda talk, _: asyncio.sleep(0), [1, object()])


async def test_a_stray_cancellation_fails_only_its_conversation(run):
    async def protocol(talk, number):
        if number == 1:
            raise asyncio.CancelledError

    assert [o.status for o in await run(protocol, range(3), concurrency=1)] == ["done", "failed", "done"]


async def test_two_stages_at_once_share_their_calls(tmp_path):
    model = ScriptedModel(lambda _: YES, latency=0.01)

    async def drain(engine, stage):
        return [o.result async for o in engine.map(asking(Skeptic("first", model)), claims("a"), stage=stage)]

    async with Engine(tmp_path) as engine:
        assert await asyncio.gather(drain(engine, "one"), drain(engine, "two")) == [[YES], [YES]]
    assert len(model.calls) == 1


class Person(Agent[Claim, Finding]):
    async def respond(self, claim, context):
        raise Waiting


async def test_a_waiting_conversation_holds_no_slot_and_goes_on_when_answered(tmp_path):
    model = ScriptedModel(lambda _: YES)

    async def protocol(talk, claim):
        return await talk.ask_all([Skeptic("first", model), Person("person")], claim)

    async with Engine(tmp_path, concurrency=1) as engine:
        waiting = [outcome async for outcome in engine.map(protocol, claims("a", "b"))]
    assert [outcome.status for outcome in waiting] == ["waiting", "waiting"]

    seen = []
    async with Engine(tmp_path, concurrency=1) as engine:
        await engine.answer(waiting[0].questions[0], Finding(loaded=False))
        async for outcome in engine.map(protocol, claims("a", "b")):
            seen.append((outcome.item.text, outcome.result))
            for question in outcome.questions:
                await engine.answer(question, YES)
    assert seen == [("a", [YES, Finding(loaded=False)]), ("b", None), ("b", [YES, YES])]
    assert len(model.calls) == 2


async def test_a_persons_answer_outlives_edits_to_their_agent(run, tmp_path):
    class Assisted(Agent[Claim, Finding]):
        async def respond(self, claim, context):
            await context.ask(Skeptic("aide", ScriptedModel([YES])), claim)
            raise Waiting

    [waiting] = await run(asking(Assisted("person")), claims("a"))
    async with Engine(tmp_path) as engine:
        await engine.answer(*waiting.questions, YES)
    assert (await run(asking(Person("person")), claims("a")))[0].result == YES


async def test_a_model_that_answers_later_gets_its_ticket_back(run):
    class Batch(ScriptedModel):
        async def complete(self, call, report):
            if report.ticket != "batch-7":
                raise Waiting("batch-7")
            return await super().complete(call, report)

    protocol = asking(Skeptic("first", Batch([YES])))
    assert [(await run(protocol, claims("a")))[0].status for _ in range(3)] == ["waiting", "done", "done"]
