import pytest

from evenhand import Brief, Debiaser, Rewrite
from evenhand.agents.kinds import describe
from evenhand.agents.teams import _Unrecorded
from evenhand.core.versions import EARLIER, LATEST, using, versioned
from evenhand.runs.seats import describe_seat
from evenhand.testing import ScriptedModel

BRIEF = Brief(bias="political", text="The spineless council caved.")
OLD = {"instructions": "Old text.", "examples": [({"bias": "bias", "text": "Old."}, {"rewrite": "Older."})]}


@pytest.fixture
def model(monkeypatch):
    """A model for a debiaser whose first version is `OLD`."""
    monkeypatch.setitem(EARLIER, ("Debiaser", 1), OLD)
    return ScriptedModel(lambda _: Rewrite(rewrite="The council agreed."))


async def sent(agent):
    await agent.respond(BRIEF, _Unrecorded())
    return [turn["content"] for turn in agent.model.calls[-1].messages]


async def test_one_agent_follows_the_version_of_each_folder(model):
    debiaser = Debiaser("debiaser", model)
    before = await sent(debiaser)
    with using({}):
        old = await sent(debiaser)
    assert before[0].startswith("You are a copy editor.")
    assert old[0].startswith("Old text.")
    assert old[2] == '{"rewrite":"Older."}'
    assert await sent(debiaser) == before


async def test_a_run_records_the_version_of_its_folder(model):
    debiaser = Debiaser("debiaser", model)
    with using({}):
        old = await describe_seat(debiaser)
    assert old["role"] == "Debiaser"
    assert old["instructions"] == "Old text."
    assert (await describe_seat(debiaser))["role"] == "Debiaser v2"


async def test_a_subclass_inherits_the_version_but_keeps_its_own_text(model):
    class Own(Debiaser):
        instructions = "My text."

    with using({}):
        turns = await sent(Own("own", model))
    assert turns[0].startswith("My text.")
    assert turns[2] == '{"rewrite":"Older."}'


@pytest.mark.parametrize(("version", "expected"), [(1, "second"), (2, "second"), (3, "latest")])
def test_a_value_holds_until_the_version_that_replaced_it(monkeypatch, version, expected):
    monkeypatch.setitem(LATEST, "Rater", 3)
    monkeypatch.setitem(EARLIER, ("Rater", 2), {"instructions": "second"})
    with using({"Rater": version}):
        assert versioned("Rater", "instructions", "latest") == expected


def test_the_descriptions_of_bias_have_versions(monkeypatch):
    monkeypatch.setitem(LATEST, "bias descriptions", 2)
    monkeypatch.setitem(EARLIER, ("bias descriptions", 1), {"kinds": {"race": "old words"}})
    with using({}):
        assert describe("race") == "old words"
