import pytest
from roles import Claim

from evenhand import Agent, AutoGenAgent, Engine, InvalidReply, LLMAgent, UsageError
from evenhand.testing import ScriptedModel


async def ask(folder, agent):
    async with Engine(folder) as engine:
        [outcome] = [each async for each in engine.map(lambda t, it: t.ask(agent, it), [Claim(text="A.")])]
    return outcome


def writer(**settings):
    return LLMAgent[Claim, str]("writer", ScriptedModel(lambda call: "Done."), **settings)


def look_up(country: str) -> str:
    return "Lima"


async def test_retries_is_the_agents_own_setting(tmp_path):
    model = ScriptedModel(lambda call: "Not a flag.")
    outcome = await ask(tmp_path, LLMAgent[Claim, bool]("voter", model, retries=4, max_tool_steps=2))
    assert isinstance(outcome.error, InvalidReply)
    assert [call.sampling for call in model.calls] == [{}] * 5


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"base_url": "http://localhost"}, "Endpoint"),
        ({"timeout": 3}, "Endpoint"),
        ({"max_cost": 1}, "Engine"),
        ({"token": "abc"}, "api_key_env"),
        ({"extra_body": {"api_key": "abc"}}, "api_key_env"),
        ({"system_prompt": "Be fair."}, "instructions"),
        ({"retries": -1}, "0 or more"),
        ({"tool_timeout": 0}, "above 0"),
    ],
)
def test_a_misplaced_setting_is_refused(settings, fix):
    with pytest.raises(UsageError, match=fix):
        writer(**settings)


async def test_what_is_set_after_a_first_request_is_sent(tmp_path):
    await ask(tmp_path, agent := writer(instructions="Old."))
    agent.instructions, agent.system_notes, agent.tools = "New.", ("A note.",), [look_up]
    agent.examples = [(Claim(text="Asked."), "Answered.")]
    agent.sampling["temperature"] = 0
    await ask(tmp_path, agent)
    call = agent.model.calls[-1]
    assert [turn["content"] for turn in call.messages] == ["New.\n\nA note.", "Asked.", "Answered.", "A."]
    assert call.sampling == {"temperature": 0}
    assert [tool["function"]["name"] for tool in call.tools] == ["look_up"]


async def test_a_key_that_is_set_later_is_refused(tmp_path):
    (agent := writer()).sampling["api_key"] = "abc"
    with pytest.raises(UsageError, match="api_key_env"):
        await ask(tmp_path, agent)


def test_a_sampling_setting_is_not_taken_for_an_attribute():
    with pytest.raises(UsageError, match=r"agent\.sampling"):
        writer().temperature = 0


def test_a_copy_with_notes_has_its_own_sampling():
    (agent := writer()).with_system_notes("A note.").sampling["seed"] = 1
    assert agent.sampling == {}


def test_an_autogen_seat_follows_its_roles_model():
    seat = AutoGenAgent(role := writer(), print)
    role.model = ScriptedModel([])
    assert seat.model is role.model


async def test_a_plain_agent_that_is_changed_is_asked_afresh(tmp_path):
    class Repeater(Agent[Claim, str]):
        times = 1

        def __init__(self, name, word):
            super().__init__(name)
            self.word = word

        async def respond(self, claim, context):
            return self.word * self.times

    agent = Repeater("repeater", "a")
    assert (await ask(tmp_path, agent)).result == "a"
    agent.word = "b"
    assert (await ask(tmp_path, agent)).result == "b"
    agent.times = 2
    assert (await ask(tmp_path, agent)).result == "bb"
