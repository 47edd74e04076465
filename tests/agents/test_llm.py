from typing import Generic, TypeVar

import pytest
from roles import YES, Claim, Finding, Skeptic, asking, claims

from evenhand import Engine, InvalidReply, LLMAgent, Message, Reply, UsageError
from evenhand.testing import ScriptedModel


async def ask(agent, folder):
    async with Engine(folder) as engine:
        [outcome] = [outcome async for outcome in engine.map(asking(agent), claims("a"))]
    return outcome


async def test_complaints_go_back_to_the_model(tmp_path):
    class Gloomy(Skeptic):
        def check(self, claim, finding):
            return None if finding.loaded else "Look again."

    model = ScriptedModel(['{"loaded": "perhaps"}', Finding(loaded=False), YES])
    assert (await ask(Gloomy("first", model), tmp_path)).result == YES
    _, _, wrong, complaint, _, second_complaint = (turn["content"] for turn in model.calls[-1].messages)
    assert "perhaps" in wrong and "loaded: Input should be a valid boolean" in complaint
    assert "Look again." in second_complaint


async def test_tries_are_bounded(tmp_path):
    model = ScriptedModel(lambda _: "I would rather chat.")
    outcome = await ask(Skeptic("first", model), tmp_path)
    assert outcome.status == "failed" and isinstance(outcome.error, InvalidReply)
    assert len(model.calls) == 3


async def test_a_reply_that_was_cut_off_is_asked_for_again_with_more_room(tmp_path):
    model = ScriptedModel([Reply('{"load', "m", cut_off=True), YES])
    assert (await ask(Skeptic("first", model, max_tokens=10), tmp_path)).result == YES
    assert [(call.max_tokens, len(call.messages)) for call in model.calls] == [(10, 2), (40, 2)]


def test_types_are_found_through_a_generic_base():
    T = TypeVar("T", bound=Message)

    class AboutClaims(LLMAgent[Claim, T], Generic[T]):
        def prompt(self, claim):
            return claim.text

    class Concrete(AboutClaims[Finding]):
        pass

    agent = Concrete("first", ScriptedModel([]))
    assert (agent.request_type, agent.reply_type) == (Claim, Finding)
    with pytest.raises(UsageError, match="must name a Message class"):
        AboutClaims("first", ScriptedModel([]))


def test_a_name_must_be_an_identifier():
    with pytest.raises(UsageError, match="underscores"):
        Skeptic("gpt-5", ScriptedModel([]))
