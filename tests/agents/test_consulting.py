import asyncio
import json
from functools import partial

import pytest

from evenhand import Agent, CallFailed, Context, Engine, LLMAgent, Message, Reply, Transcript, UsageError
from evenhand.core.errors import BudgetExceeded, Waiting
from evenhand.runs.dry_run import Simulation
from evenhand.runs.seats import describe_seat
from evenhand.testing import ScriptedModel


class Claim(Message):
    text: str


class Person(Agent[Claim, str]):
    async def respond(self, claim, context):
        raise Waiting


def asker(tool, name="asker", **options):
    """An agent that calls its tool once, and replies with the result."""

    def script(call):
        if call.messages[-1]["role"] == "tool":
            return call.messages[-1]["content"]
        function = {"name": call.tools[0]["function"]["name"], "arguments": json.dumps({"text": "Is it?"})}
        return Reply("", "m", tool_calls=[{"id": "1", "type": "function", "function": function}])

    return LLMAgent[Claim, str](name, ScriptedModel(script), tools=[tool], **options)


def expert(says="Yes.", **options):
    return LLMAgent[Claim, str](
        "expert", ScriptedModel(lambda _: says, **options), instructions=f"Say {says}"
    )


def directly(agent):
    return agent


def by_function(agent):
    async def consult(agent: Agent, text: str, context: Context) -> str:
        return await context.ask(agent, Claim(text=text))

    return partial(consult, agent)


def by_task_group(agent):
    async def consult(text: str, context: Context) -> str:
        async with asyncio.TaskGroup() as group:
            task = group.create_task(context.ask(agent, Claim(text=text)))
        return task.result()

    return consult


each_way = pytest.mark.parametrize("tool", [directly, by_function, by_task_group])


async def ask(folder, agent, **options):
    async with Engine(folder, **options) as engine:
        [outcome] = [
            each async for each in engine.map(lambda talk, it: talk.ask(agent, it), [Claim(text="A")])
        ]
    return outcome


@each_way
async def test_the_exchange_is_a_child_and_a_rerun_is_free(tmp_path, tool):
    agent = asker(tool(inner := expert()))
    assert [(await ask(tmp_path, agent)).result for _ in range(2)] == ["Yes.", "Yes."]
    assert (len(agent.model.calls), len(inner.model.calls)) == (2, 1)
    assert list(agent.model.calls[0].tools[0]["function"]["parameters"]["properties"]) == ["text"]
    with Transcript(tmp_path) as transcript:
        parents = transcript.query("SELECT parent FROM messages WHERE type = 'Claim'")
    assert [parent is None for (parent,) in parents] == [True, False]


@each_way
async def test_a_changed_agent_is_asked_afresh(tmp_path, tool):
    agent = asker(tool(inner := expert()))
    await ask(tmp_path, agent)
    inner.model = ScriptedModel(["No."], name="other")
    assert (await ask(tmp_path, agent)).result == "No."


@each_way
async def test_the_budget_stops_the_run_inside_a_tool(tmp_path, tool):
    agent = asker(tool(expert()))
    with pytest.raises(BudgetExceeded):
        await ask(tmp_path, agent, max_calls=1)
    assert (await ask(tmp_path, agent)).result == "Yes."
    assert len(agent.model.calls) == 2


@each_way
async def test_a_person_can_be_waited_for(tmp_path, tool):
    agent = asker(tool(Person("person")))
    assert (await ask(tmp_path, agent)).status == "waiting"
    assert len(agent.model.calls) == 1


@each_way
async def test_a_failed_call_is_tried_again_by_the_next_run(tmp_path, tool):
    agent = asker(tool(LLMAgent[Claim, str]("expert", ScriptedModel([CallFailed("Down."), "Yes."]))))
    assert (await ask(tmp_path, agent)).status == "failed"
    assert (await ask(tmp_path, agent)).result == "Yes."


@each_way
async def test_a_refusal_goes_back_to_the_model(tmp_path, tool):
    agent = asker(tool(expert(Reply("", "m", refusal="No."))))
    assert (await ask(tmp_path, agent)).result.startswith("Refusal")


@each_way
async def test_waiting_for_a_model_is_not_timed(tmp_path, tool):
    agent = asker(tool(expert(latency=0.05)), tool_timeout=0.001)
    assert (await ask(tmp_path, agent)).result == "Yes."


@each_way
async def test_a_cycle_is_a_mistake(tmp_path, tool):
    first = asker(expert(), "first", shareable=True)
    first.tools = [tool(asker(tool(first), "second", shareable=True))]
    with pytest.raises(UsageError, match="first -> second -> first"):
        await ask(tmp_path, first)


@each_way
async def test_depth_is_limited(tmp_path, tool):
    agent = expert()
    for level in range(4):
        agent = asker(tool(agent), f"level{level}")
    assert (await ask(tmp_path, agent)).result == "Yes."
    with pytest.raises(UsageError, match="more than 4 deep"):
        await ask(tmp_path, asker(tool(agent)))


def test_a_tool_that_takes_the_context_must_be_async():
    def consult(context: Context) -> str: ...

    with pytest.raises(UsageError, match="async def"):
        asker(consult)


async def test_a_seat_is_described_with_the_agents_that_it_consults():
    assert await describe_seat(asker(expert(name="a"))) != await describe_seat(asker(expert(name="b")))


async def test_a_dry_run_asks_nobody_and_says_what_it_leaves_out(capsys):
    agent, simulation = asker(inner := expert(), "dry"), Simulation(0)
    await simulation.converse(lambda talk, it: talk.ask(agent, it), Claim(text="A"), 1)
    assert list(simulation.calls) == [agent.model]
    assert not inner.model.calls
    assert "dry may consult expert" in capsys.readouterr().err


async def test_the_schema_that_is_kept_for_local_models_is_no_part_of_a_calls_key(tmp_path):
    model = ScriptedModel([Claim(text="Yes.")])
    await ask(tmp_path, LLMAgent[Claim, Claim]("asker", model, tools=[expert()]))
    with Transcript(tmp_path) as transcript:
        [(request,)] = transcript.query("SELECT request FROM calls")
    assert model.calls[0].answer_schema
    assert list(json.loads(request)) == ["messages", "tools"]
