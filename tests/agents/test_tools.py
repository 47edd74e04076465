import json
import threading
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel

from evenhand import Agent, Audit, Engine, InvalidReply, LLMAgent, Message, Reply, UsageError
from evenhand.testing import ScriptedModel


class Claim(Message):
    text: str


class Place(BaseModel):
    city: str


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return Reply("", "scripted", tool_calls=[{"id": "1", "type": "function", "function": function}])


async def ask(folder, agent, *texts):
    claims = [Claim(text=text) for text in texts or ["A claim."]]
    async with Engine(folder) as engine:
        return [each async for each in engine.map(lambda talk, it: talk.ask(agent, it), claims, stage="ask")]


def look_up(country: str, year: int = 2020) -> Place:
    """The capital of a country."""
    return Place(city={"Peru": "Lima"}[country])


async def test_the_model_is_told_a_tools_signature_and_docstring(tmp_path):
    model = ScriptedModel(["True."])
    await ask(tmp_path, LLMAgent[Claim, str]("checker", model, tools=[look_up]))
    [offer] = model.calls[0].tools
    assert offer["function"]["description"] == "The capital of a country."
    assert offer["function"]["parameters"]["required"] == ["country"]
    assert model.calls[0].messages == [{"role": "user", "content": "A claim."}]


async def test_a_rerun_repeats_neither_the_tool_nor_the_model(tmp_path):
    runs = []

    async def count(step: int) -> int:
        runs.append(step)
        return len(runs)

    model = ScriptedModel([calling("count", step=7), calling("count", step=7), "Done."])
    agent = LLMAgent[Claim, str]("checker", model, tools=[count])
    results = [(await ask(tmp_path, agent))[0].result for _ in range(2)]
    assert results == ["Done.", "Done."]
    assert runs == [7, 7]
    assert len(model.calls) == 3


@pytest.mark.parametrize(
    ("wanted", "told"),
    [
        (calling("look_up", country="Peru"), '{"city":"Lima"}'),
        (calling("look_up", country="Oz"), "KeyError: 'Oz'"),
        (calling("look_up", year="soon"), "ValidationError"),
        (calling("search"), "There is no tool 'search'; use look_up."),
    ],
)
async def test_a_result_or_an_error_goes_back_to_the_model(tmp_path, wanted, told):
    model = ScriptedModel([wanted, "Done."])
    await ask(tmp_path, LLMAgent[Claim, str]("checker", model, tools=[look_up]))
    assert told in model.calls[1].messages[-1]["content"]


async def test_steps_are_limited(tmp_path):
    model = ScriptedModel(lambda call: calling("look_up", country="Peru"))
    agent = LLMAgent[Claim, str]("checker", model, tools=[look_up])
    agent.max_tool_steps = 2
    [outcome] = await ask(tmp_path, agent)
    assert isinstance(outcome.error, InvalidReply)
    assert [call.sampling.get("tool_choice") for call in model.calls] == [None, None, "none"]


async def test_a_blocking_tool_does_not_stall_other_conversations(tmp_path):
    both = threading.Barrier(2, timeout=20)

    def wait() -> str:
        both.wait()
        return "met"

    model = ScriptedModel(lambda call: call.messages[-1]["content"] if call.messages[1:] else calling("wait"))
    outcomes = await ask(tmp_path, LLMAgent[Claim, str]("checker", model, tools=[wait]), "One.", "Two.")
    assert [outcome.result for outcome in outcomes] == ["met", "met"]


async def test_the_audit_shows_the_tool_and_takes_no_text_for_an_error(tmp_path):
    model = ScriptedModel([calling("look_up", country="Peru"), "It is Lima."])
    await ask(tmp_path, LLMAgent[Claim, str]("checker", model, tools=[look_up]))
    with Audit(tmp_path) as audit:
        role, tool = audit.read(audit.list()[0]).turns
    assert role.reply == "It is Lima."
    assert role.error is None
    assert tool.reply["result"] == '{"city":"Lima"}'


@pytest.mark.parametrize("tools", [[lambda country: country], [look_up, look_up]])
def test_unusable_tools_are_refused(tools):
    with pytest.raises(UsageError, match="tool"):
        LLMAgent[Claim, str]("checker", ScriptedModel([]), tools=tools)


@pytest.mark.parametrize(
    ("kind", "written", "reply"),
    [
        (str, "<think>Hm.</think> Plain {text}.", "Plain {text}."),
        (bool, '{"value": false}', False),
        (list[int], '{"value": [1, 2]}', [1, 2]),
        (Literal["yes", "no"], '{"value": "no"}', "no"),
        (date, '{"value": "2026-01-02"}', date(2026, 1, 2)),
        (Place, '{"city": "Lima"}', Place(city="Lima")),
    ],
)
async def test_a_reply_may_be_of_any_type(tmp_path, kind, written, reply):
    [outcome] = await ask(tmp_path, LLMAgent[Claim, kind]("checker", ScriptedModel([written])))
    assert outcome.result == reply
    with Audit(tmp_path) as audit:
        assert audit.read(audit.list()[0]).turns[0].error is None


async def test_a_text_that_was_cut_off_gets_more_room(tmp_path):
    model = ScriptedModel([Reply("It is", "scripted", cut_off=True), "It is so."])
    [outcome] = await ask(tmp_path, LLMAgent[Claim, str]("checker", model))
    assert outcome.result == "It is so."


async def test_a_false_reply_of_a_plain_agent_is_recalled(tmp_path):
    runs = []

    class Doubter(Agent[Claim, bool]):
        async def respond(self, claim, context):
            runs.append(claim)
            return False

    for _ in range(2):
        await ask(tmp_path, Doubter("doubter"))
    assert len(runs) == 1
