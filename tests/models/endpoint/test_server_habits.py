"""Whole runs against servers that pad, overflow, think, or check the turns that come back to them."""

import asyncio
import itertools
import json
from random import Random

import pytest

from evenhand import Endpoint, Engine, LLMAgent, Message, Reader, annotate_sync
from evenhand.agents.panel.passage import Passage
from evenhand.core.calls import Call
from evenhand.core.errors import TooLong, UsageError
from evenhand.core.models import Report
from evenhand.models.endpoint.limits.crowding import Gate
from evenhand.models.endpoint.response import Response, read_reply
from evenhand.testing import FakeProvider, PlantedOrder, habits

PLANTED = PlantedOrder.normal(40)
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]


class Question(Message):
    text: str


def today() -> str:
    """The day of the week."""
    return "Monday"


def annotate(server, out, **options):
    model = Endpoint("m", base_url=server.url, **options)
    return annotate_sync(PLANTED.texts, "political", model=model, out=out, expected_share=0.5, progress=False)


async def run(agent, folder, *requests):
    async def ask(talk, request):
        return await talk.ask(agent, request)

    async with Engine(folder) as engine:
        return [each.result async for each in engine.map(ask, requests or [Question(text="What day is it?")])]


def with_tool(server, **sampling):
    return LLMAgent[Question, str]("asker", Endpoint("m", base_url=server.url), tools=[today], **sampling)


async def complete(model, *calls):
    try:
        return await asyncio.gather(
            *(model.complete(call, Report()) for call in calls), return_exceptions=True
        )
    finally:
        await model.close()


def saying(*texts, **options):
    roles = itertools.cycle(["user", "assistant"])
    return Call([{"role": next(roles), "content": text} for text in texts], **options)


@pytest.mark.parametrize("content", ["", "\n\n"])
def test_an_answer_beside_blank_content_is_read(content, tmp_path):
    with FakeProvider(PLANTED, habits=[habits.answer_in_reasoning_with(content)]) as server:
        assert annotate(server, tmp_path).summary.rows_scored == 40


@pytest.mark.parametrize(
    "fields",
    [{"reasoning_content": "Hm."}, {"reasoning_content": ""}, {"reasoning_details": [{"a": 1}], "new": 2}],
)
async def test_a_turn_goes_back_whole_and_reruns_free(fields, tmp_path):
    with FakeProvider(lambda _: "Monday", habits=[habits.wants_turn_back(**fields)]) as server:
        assert await run(with_tool(server), tmp_path) == ["Monday"]
        assert await run(with_tool(server), tmp_path) == ["Monday"]
    assert len(server.requests) == 2


async def test_a_field_that_the_server_will_not_take_back_is_left_out(tmp_path):
    own = [habits.rejects_turn_field("reasoning"), habits.calls_first_tool(reasoning="Hm.")]
    with FakeProvider(lambda _: "Monday", habits=own) as server:
        assert await run(with_tool(server), tmp_path) == ["Monday"]


@pytest.mark.parametrize("arguments", ["", '{"day": ', None, {}])
async def test_earlier_arguments_go_back_as_json(arguments, tmp_path):
    own = [habits.parses_earlier_arguments, habits.calls_first_tool(arguments)]
    with FakeProvider(lambda _: "Monday", habits=own) as server:
        assert await run(with_tool(server), tmp_path) == ["Monday"]
    assert ("JSON" in server.requests[-1]["messages"][-1]["content"]) == (arguments == '{"day": ')


async def test_a_tool_call_left_in_the_text_is_run(tmp_path):
    with FakeProvider(
        lambda request: request["messages"][-1]["content"], habits=[habits.tool_call_as_text]
    ) as server:
        [answer] = await run(with_tool(server), tmp_path)
    assert answer == "Monday"


@pytest.mark.parametrize("form", ["It says {}", "{} is what it says."])
async def test_a_quoted_tool_call_stays_text(form, tmp_path):
    said = form.format('<tool_call>{"name": "today"}</tool_call>')
    with FakeProvider(lambda _: said) as server:
        assert await run(with_tool(server), tmp_path) == [said]


def test_calls_that_overflow_together_are_sent_fewer_at_a_time(tmp_path):
    with FakeProvider(PLANTED, shared_context=3000, latency=0.005) as server:
        annotation = annotate(server, tmp_path, retries=0)
    assert annotation.complete
    assert annotation.summary.rows_scored == 40
    assert server.answered < len(server.requests) < 2 * server.answered


async def test_only_a_call_that_overflows_alone_is_too_long():
    with FakeProvider(lambda _: "Hi", shared_context=500, latency=0.002) as server:
        model = Endpoint("m", base_url=server.url, retries=0)
        long, *short = await complete(model, saying("word " * 900), *[saying("Hello")] * 40)
    assert isinstance(long, TooLong)
    assert [reply.text for reply in short] == ["Hi"] * 40


async def test_the_limit_halves_once_for_one_overflow_and_grows_back():
    gate = Gate()
    for entry in [await gate.enter(alone=False) for _ in range(8)]:
        gate.leave(entry, overflowed=True)
    assert gate.limit == 4
    for _ in range(32):
        gate.leave(await gate.enter(alone=False), overflowed=False)
    assert gate.limit == 5


async def test_a_cancelled_wait_holds_up_nobody():
    gate = Gate()
    await gate.enter(alone=False)
    first, second = (asyncio.create_task(gate.enter(alone=alone)) for alone in (True, False))
    await asyncio.sleep(0)
    first.cancel()
    assert (await asyncio.wait_for(second, 5)).number == 2


def test_padding_in_15_percent_of_replies_raises_no_cap(tmp_path):
    random = Random(0)
    pads = habits.only_when(lambda _: random.random() < 0.15, habits.pads_to_the_cap)
    with FakeProvider(PLANTED, habits=[pads]) as server:
        assert annotate(server, tmp_path).summary.rows_scored == 40
    assert {request["max_tokens"] for request in server.requests} == {1024}
    assert any("white space" in json.dumps(request) for request in server.requests)
    assert not any(" \\n \\n" in json.dumps(request) for request in server.requests)


def test_padding_in_every_reply_stops_the_run_and_is_named(tmp_path):
    with FakeProvider(PLANTED, habits=[habits.pads_to_the_cap]) as server:
        assert "white space" in annotate(server, tmp_path, concurrency=4).summary.stopped


@pytest.mark.parametrize(
    ("text", "padded"),
    [
        ("{" + "\t" * 50, True),
        ('{"a": "' + "\\n" * 50 + "\\", True),
        ('{\n    "a": [\n        ', False),
        ("", False),
    ],
)
def test_padding_is_told_from_a_cut_off(text, padded):
    body = {"choices": [{"message": {"content": text}, "finish_reason": "length"}]}
    reply = read_reply(Response(200, body), b"", "m")
    assert reply.padded is padded
    assert reply.cut_off is not padded


def says_yes(request, respond):
    status, body = respond()
    top = [{"token": "Yes", "logprob": -0.5}, {"token": "No", "logprob": -2.5}]
    body["choices"][0]["logprobs"] = {"content": [{"top_logprobs": top}]}
    return status, body


@pytest.mark.parametrize("token", ["<think>", "Okay"])
@pytest.mark.parametrize(("can_stop", "score"), [(True, 2.0), (False, 0.5)], ids=["turned off", "rated"])
async def test_a_thinking_model_reads(token, can_stop, score, tmp_path):
    def answer(request):
        return "Yes" if "logprobs" in request else '{"reason": "Loaded.", "level": 4}'

    passages = [Passage(bias="political", text=text) for text in PLANTED.texts[:3]]
    with FakeProvider(answer, habits=[habits.thinks_first(token, can_stop=can_stop), says_yes]) as server:
        readings = await run(Reader("reader", Endpoint("m", base_url=server.url)), tmp_path, *passages)
    assert [reading.score for reading in readings] == [score] * 3
    assert len(server.requests) == 2 + 3


@pytest.mark.parametrize("setting", ["top_p", "reasoning_effort", "max_tokens"])
async def test_a_setting_named_in_camel_case_is_left_out(setting):
    call = saying("Hello", sampling={"top_p": 0.5, "reasoning_effort": "low", "seed": 1})
    with FakeProvider(lambda _: "Hi", habits=[habits.rejects_in_camel_case(setting)]) as server:
        [reply] = await complete(Endpoint("m", base_url=server.url), call)
    assert reply.text == "Hi"
    assert server.requests[0].keys() - server.requests[1].keys() == {setting}


@pytest.mark.parametrize("sampling", [{}, {"reasoning_effort": "low"}])
async def test_tools_only_on_the_responses_api_stop_the_run_unbilled(sampling, tmp_path):
    with (
        FakeProvider(lambda _: "Hi", habits=[habits.tools_only_on_responses]) as server,
        pytest.raises(UsageError, match="only on the Responses API"),
    ):
        await run(with_tool(server, **sampling), tmp_path)
    assert server.answered == 0


async def test_a_model_known_to_need_the_responses_api_is_sent_no_tools():
    with FakeProvider(lambda _: "Hi") as server:
        url = server.url.replace("/v1", "/openai/deployments/mine")
        model = Endpoint("gpt-6-astra", base_url=url, api_key="key")
        refused, plain = await complete(model, saying("Hello", tools=TOOLS), saying("Hello"))
    assert "only on the Responses API" in str(refused)
    assert plain.text == "Hi"
    assert len(server.requests) == 1


async def test_dropped_turns_are_noticed():
    long, short = (saying("word " * words, "Yes.", "word " * 300) for words in (3000, 1000))
    with FakeProvider(lambda _: "Hi", habits=[habits.drops_earlier_turns(2048)]) as server:
        cut, whole = await complete(Endpoint("m", base_url=server.url), long, short)
    assert "num_ctx" in str(cut)
    assert whole.text == "Hi"
