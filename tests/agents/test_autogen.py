import asyncio
import json

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from roles import YES, Claim, Finding, Skeptic, asking, claims

from evenhand import (
    AutoGenAgent,
    Brief,
    ComparingReferee,
    Debiaser,
    Endpoint,
    Engine,
    LLMJudge,
    Panel,
    Reply,
    Rewrite,
    Transcript,
    annotate,
)
from evenhand.core.errors import BudgetExceeded, CallFailed
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel, habits


async def test_our_agents_take_turns_in_teams_that_run_at_once():
    model = ScriptedModel(lambda call: Finding(loaded="vile" in call.messages[-1]["content"]), latency=0.01)
    members = [Skeptic("first", model), Skeptic("second", model)]
    teams = [RoundRobinGroupChat(members, max_turns=3) for _ in range(2)]
    results = await asyncio.gather(teams[0].run(task="A vile plan."), teams[1].run(task="A plan."))
    for result, loaded in zip(results, (True, False), strict=True):
        said = [(message.source, json.loads(message.content)["loaded"]) for message in result.messages[1:]]
        assert said == [("first", loaded), ("second", loaded), ("first", loaded)]


async def test_the_hook_sees_the_chat_so_far_until_a_reset():
    class Counting(Skeptic):
        def request_from(self, chat):
            return Claim(text=str(len(chat)))

    model = ScriptedModel(lambda _: YES)
    team = RoundRobinGroupChat([Counting("first", model), Counting("second", model)], max_turns=3)
    for _ in range(2):
        await team.run(task="Go.")
        await team.reset()
    assert [call.messages[-1]["content"] for call in model.calls] == ["1", "2", "3"] * 2


async def test_an_assistant_takes_a_seat_and_no_history_leaks(tmp_path):
    planted = PlantedOrder.normal(12)
    theirs, ours = ScriptedModel(planted, name="theirs", latency=0.001), ScriptedModel(planted)
    guest = AutoGenAgent(
        ComparingReferee("guest", theirs),
        lambda client: AssistantAgent("guest", client, system_message="Be fair."),
    )
    panel = Panel([guest, ComparingReferee("b", ours), ComparingReferee("c", ours)], LLMJudge("judge", ours))
    for _ in range(2):
        annotation = await annotate(planted.texts, "political", panel=panel, protocol="umad", out=tmp_path)
    assert annotation.complete and len(theirs.calls) == 24
    for system, task in (call.messages for call in theirs.calls):
        assert system["content"] == "Be fair." and task["content"].count("<texts>") == 1
    with Transcript(tmp_path) as transcript:
        assert transcript.query("SELECT count(*) FROM calls WHERE agent = 'guest'") == [(24,)]


async def test_an_assistant_keeps_its_tools_and_hears_complaints(tmp_path):
    def look_up(word: str) -> str:
        """Says whether a word is loaded."""
        return f"{word} is loaded"

    wanted = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"word": "vile"}'}}
    model = ScriptedModel([Reply("", "m", tool_calls=[wanted]), YES])
    guest = AutoGenAgent(
        Skeptic("guest", model), lambda client: AssistantAgent("guest", client, tools=[look_up])
    )
    async with Engine(tmp_path) as engine:
        assert [outcome.result async for outcome in engine.map(asking(guest), claims("a"))] == [YES]
    *_, result, complaint = model.calls[1].messages
    assert result == {"role": "tool", "tool_call_id": "1", "content": "vile is loaded"}
    assert "cannot be used" in complaint["content"]


async def test_a_tool_call_goes_back_with_its_signature(tmp_path):
    def look_up() -> str:
        """Says whether the sentence is loaded."""
        return "It is loaded."

    with FakeProvider(lambda _: YES.model_dump_json(), habits=[habits.signed_tool_calls]) as provider:
        role = Skeptic("guest", Endpoint("m", base_url=provider.url))
        guest = AutoGenAgent(role, lambda client: AssistantAgent("guest", client, tools=[look_up]))
        async with Engine(tmp_path) as engine:
            assert [outcome.result async for outcome in engine.map(asking(guest), claims("a"))] == [YES]
    assert len(provider.requests) == 2


BRIEF = Brief(bias="political", text="The spineless council caved again.")
DECLINED = "I'm sorry, but I can't help with that request."


def assistant(client):
    return AssistantAgent("guest", client)


def team(client):
    return RoundRobinGroupChat([AssistantAgent(name, client) for name in ("a", "b", "c")], max_turns=3)


async def rewrite(folder, model, factory, **options):
    guest = AutoGenAgent(Debiaser("guest", model), factory)
    async with Engine(folder, **options) as engine:
        [outcome] = [each async for each in engine.map(asking(guest), [BRIEF])]
    return outcome


@pytest.mark.parametrize("factory", [assistant, team])
async def test_a_refusal_in_prose_is_final_until_the_user_retries_it(tmp_path, factory):
    model = ScriptedModel(lambda _: DECLINED)
    assert (await rewrite(tmp_path, model, factory)).status == "refused"
    assert (await rewrite(tmp_path, model, factory)).status == "refused"
    assert len(model.calls) == 1
    await rewrite(tmp_path, model, factory, retry_refused=True)
    assert len(model.calls) == 2


async def test_an_objection_inside_a_team_is_no_refusal(tmp_path):
    draft = Rewrite(rewrite="The council agreed again.")
    model = ScriptedModel([draft, "I cannot accept this.", draft])
    assert (await rewrite(tmp_path, model, team)).result == draft


async def test_a_team_that_ends_by_declining_has_refused(tmp_path):
    model = ScriptedModel(["Over to you.", "And to you.", DECLINED])
    assert (await rewrite(tmp_path, model, team)).status == "refused"


def structured(client):
    return AssistantAgent("guest", client, output_content_type=Rewrite)


@pytest.mark.parametrize("factory", [assistant, team, structured])
async def test_a_reply_that_is_cut_off_gets_more_room(tmp_path, factory):
    draft = Rewrite(rewrite="The council agreed again.")
    model = ScriptedModel(
        lambda call: draft if call.max_tokens > model.calls[0].max_tokens else Reply("{", "m", cut_off=True)
    )
    assert (await rewrite(tmp_path, model, factory)).result == draft
    assert model.calls[-1].messages[1] == model.calls[0].messages[1]


@pytest.mark.parametrize(("factory", "line"), [(team, CallFailed("Down.")), (structured, "Not JSON.")])
async def test_an_ordinary_failure_has_no_traceback(tmp_path, caplog, factory, line):
    outcome = await rewrite(tmp_path, ScriptedModel(lambda _: line), factory)
    assert outcome.status == "failed"
    assert "Traceback" not in f"{outcome.error} {caplog.text}"


async def test_a_budget_stops_a_team(tmp_path):
    with pytest.raises(BudgetExceeded):
        await rewrite(tmp_path, ScriptedModel(lambda _: "Over to you."), team, max_calls=1)
