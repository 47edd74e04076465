import ast
import inspect

import pytest
from panels import comparers

import evenhand
from evenhand import (
    Adviser,
    CallFailed,
    Discussion,
    Engine,
    LLMAgent,
    Panel,
    Reply,
    RunStopped,
    annotate,
    discuss,
)
from evenhand.testing import PlantedOrder, ScriptedModel

TRUTH = PlantedOrder.normal(12).truth


class Motion(Discussion):
    text: str


async def hold(folder, speakers, **options):
    async def protocol(talk, motion):
        return await discuss(talk, speakers, motion, **options)

    async with Engine(folder) as engine:
        [outcome] = [each async for each in engine.map(protocol, [Motion(text="Ban cars.")])]
    return outcome


def speaker(name, kind, *lines):
    return LLMAgent[Motion, kind](name, ScriptedModel(lines))


async def test_speakers_hear_each_other_until_the_rule_holds(tmp_path):
    critic = speaker("critic", str, "Buses are slow.", "Still slow.")
    voter = speaker("voter", bool, '{"value": false}', '{"value": true}')
    outcome = await hold(tmp_path, [critic, voter], rounds=9, until=lambda so_far: so_far.majority(bool))
    assert [remark.said for remark in outcome.result.remarks] == [
        "Buses are slow.",
        False,
        "Still slow.",
        True,
    ]
    assert "Buses are slow." in voter.model.calls[0].messages[-1]["content"]


@pytest.mark.parametrize(
    ("said", "status"), [(CallFailed("Down."), "failed"), (Reply("", "scripted", refusal="No."), "refused")]
)
async def test_the_caller_learns_of_a_speaker_that_gives_no_reply(tmp_path, said, status):
    outcome = await hold(tmp_path, [speaker("a", str, "Yes."), speaker("b", str, said)], rounds=1)
    assert outcome.status == status
    assert outcome.result is None


async def test_a_speaker_that_fails_can_lose_only_its_turn(tmp_path):
    outcome = await hold(
        tmp_path,
        [speaker("a", str, CallFailed("Down.")), speaker("b", str, "Yes.")],
        rounds=1,
        skip_failures=True,
    )
    assert outcome.result.latest() == {"b": "Yes."}
    assert isinstance(outcome.error, CallFailed)


async def test_a_discussion_in_which_nobody_speaks_fails(tmp_path):
    assert (await hold(tmp_path, [speaker("a", str)], skip_failures=True)).status == "failed"


def advised(adviser):
    return Panel(comparers(TRUTH, 0.8, 0.8, 0.8).referees, advisers=[Adviser("advocate", adviser)])


async def test_an_adviser_is_heard_and_has_no_vote(tmp_path, rows):
    panel = advised(ScriptedModel(lambda call: "Look at B again."))
    await annotate(list(TRUTH), "political", panel=panel, protocol="discussion", out=tmp_path)
    prompts = [call.messages[-1]["content"] for call in panel.referees[0].model.calls]
    assert sum('advocate: "Look at B again."' in prompt for prompt in prompts) >= 24
    assert "advocate" not in {row["Referee"] for row in rows(tmp_path / "judgements.csv")}


async def test_a_discussion_that_is_cut_short_resumes_with_the_same_result(tmp_path):
    options = {"source": list(TRUTH), "bias": "political", "protocol": "discussion"}
    whole = await annotate(
        **options, panel=advised(ScriptedModel(lambda call: "Hm.")), out=tmp_path / "whole"
    )
    dying = ScriptedModel(["Hm."] * 30 + [RunStopped("Killed.")] * 99)
    cut_short = await annotate(**options, panel=advised(dying), out=tmp_path / "cut")
    resumed = await annotate(
        **options, panel=advised(ScriptedModel(lambda call: "Hm.")), out=tmp_path / "cut"
    )
    assert not cut_short.complete
    assert resumed.scores == whole.scores


def test_it_imports_only_public_names():
    imports = (each for each in ast.parse(inspect.getsource(inspect.getmodule(discuss))).body)
    ours = (each for each in imports if isinstance(each, ast.ImportFrom) and "evenhand" in each.module)
    assert {name.name for each in ours for name in each.names} <= set(evenhand.__all__)
