"""Each habit of a real provider, met by an endpoint."""

import itertools

import pytest

from evenhand import Endpoint, Price, annotate_sync
from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, RunStopped, UsageError
from evenhand.core.models import Report
from evenhand.models.endpoint import failures
from evenhand.testing import FakeProvider, Fault, PlantedOrder, habits

TURNS = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
CALL = Call(TURNS, sampling={"reasoning_effort": "low"})
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]
PLANTED = PlantedOrder.normal(60)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)


@pytest.fixture(params=[[], [habits.wrapped_errors]], ids=["direct", "wrapped"])
def provider(request):
    """Makes a provider with some habits, which is reached directly or through a gateway that wraps errors."""
    return lambda *own: FakeProvider(lambda _: "Hi", habits=[*request.param, *own])


async def ask(server, *calls, report=None):
    """The reply to the last of these calls, made in turn through one endpoint."""
    model = Endpoint("m", base_url=server.url)
    try:
        return [await model.complete(call, report or Report()) for call in calls or [CALL]][-1]
    finally:
        await model.close()


def annotate(server, out, **options):
    model = Endpoint("m", base_url=server.url, price=Price(1, 1), **options)
    return annotate_sync(PLANTED.texts, "political", model=model, out=out, expected_share=0.5, progress=False)


async def test_a_retired_model_is_named(provider):
    with (
        provider(habits.retired_model) as server,
        pytest.raises(UsageError, match=r"no model 'm'.*deprecated"),
    ):
        await ask(server)


async def test_cache_writes_are_counted(provider):
    with provider(habits.cache_writes) as server:
        usage = (await ask(server)).usage
    assert usage.cache_write == usage.input


@pytest.mark.parametrize("habit", [habits.output_limit_error, habits.unfinished_json_error])
async def test_an_error_that_means_a_cut_off_is_a_reply(provider, habit):
    with provider(habit(needs=2000)) as server:
        reply = await ask(server)
    assert reply.cut_off
    assert reply.usage.estimated
    assert reply.usage.output == CALL.max_tokens
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "habit",
    [habits.low_credit, habits.usage_limit_reached, habits.billing_not_active, habits.key_limit_exceeded],
)
async def test_spent_money_stops_the_run_and_the_key_is_not_blamed(provider, habit):
    with provider(habit) as server, pytest.raises(RunStopped, match="add credit") as caught:
        await ask(server)
    assert "valid key" not in str(caught.value)
    assert len(server.requests) == 1


async def test_a_daily_quota_listed_second_stops_the_run(provider):
    with provider(habits.daily_quota_spent) as server, pytest.raises(RunStopped, match="daily quota"):
        await ask(server)


async def test_a_403_for_a_long_input_fails_only_that_call(provider):
    with (
        provider(habits.long_input_forbidden(5)) as server,
        pytest.raises(CallFailed, match="must be <= 4097"),
    ):
        await ask(server)


@pytest.mark.parametrize("raw", ["No good: sk-secret-key", {"error": {"message": "No good: sk-secret-key"}}])
async def test_a_wrapped_error_of_any_shape_is_shown_without_the_key(raw, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-key")
    fault = Fault(400, {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}})
    with (
        FakeProvider(str, faults=lambda _: fault) as server,
        pytest.raises(CallFailed, match=r"good: \*\*\*"),
    ):
        await ask(server)


@pytest.mark.parametrize("habit", [habits.no_system_role, habits.alternating_roles])
async def test_instructions_move_to_the_first_user_turn_once(provider, habit):
    with provider(habit) as server:
        await ask(server, CALL, CALL)
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHello"}]
    assert len(server.requests) == 3


async def test_an_answer_sent_as_reasoning_is_read(provider):
    with provider(habits.answer_in_reasoning) as server:
        assert (await ask(server)).text == "Hi"


@pytest.mark.parametrize("reason", ["guardrail_intervened", "sensitive"])
async def test_a_gateways_filter_is_a_refusal(provider, reason):
    with provider(habits.finish_reason(reason)) as server:
        assert (await ask(server)).refusal == reason


async def test_a_reply_that_ends_in_an_error_is_retried_and_billed(provider):
    count, report = itertools.count(), Report()
    with provider(habits.only_when(lambda _: next(count) == 0, habits.finish_reason("error"))) as server:
        reply = await ask(server, report=report)
    assert reply.text == "Hi"
    assert report.billed.input == reply.usage.input


async def test_a_model_that_cannot_think_is_not_asked_to(provider):
    with provider(habits.no_thinking) as server:
        await ask(server, CALL, CALL)
    assert ["reasoning_effort" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize("sampling", [{}, {"reasoning_effort": "low"}])
async def test_only_calls_with_tools_go_without_reasoning(provider, sampling):
    with_tools = Call(TURNS, sampling=sampling, tools=TOOLS)
    with provider(habits.tools_without_reasoning) as server:
        await ask(server, with_tools, with_tools, CALL)
    assert [request["reasoning_effort"] for request in server.requests[1:]] == ["none", "none", "low"]


@pytest.mark.parametrize(
    "own",
    [
        [habits.no_system_role],
        [habits.wrapped_errors, habits.alternating_roles],
        [habits.answer_in_reasoning],
    ],
)
def test_a_whole_run_adapts_once(own, tmp_path):
    with FakeProvider(PLANTED, habits=own) as server:
        annotation = annotate(server, tmp_path)
    assert annotation.summary.rows_scored == 60
    assert len(server.requests) <= 160


@pytest.mark.parametrize("habit", [habits.output_limit_error, habits.unfinished_json_error])
def test_a_whole_run_gives_more_room_after_a_cut_off_error(habit, tmp_path):
    with FakeProvider(PLANTED, habits=[habit(needs=2000)]) as server:
        assert annotate(server, tmp_path).summary.rows_scored == 60


def test_a_whole_run_stops_when_the_credit_ends_and_resumes(tmp_path):
    count = itertools.count()
    with FakeProvider(
        PLANTED, habits=[habits.only_when(lambda _: next(count) >= 20, habits.low_credit)]
    ) as server:
        assert "credit balance is too low" in annotate(server, tmp_path, concurrency=8).summary.stopped
        assert len(server.requests) <= 20 + 8
        server.habits = []
        assert annotate(server, tmp_path).complete
