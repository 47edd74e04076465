import json

import pytest
from roles import YES, Claim, Finding, Skeptic, asking, claims

from evenhand import Agent, CallFailed, InvalidReply, Message, Reply, Transcript
from evenhand.testing import ScriptedModel


@pytest.fixture
def model():
    return ScriptedModel(lambda _: YES)


def query(folder, sql):
    with Transcript(folder) as transcript:
        return transcript.query(sql)


async def test_messages_calls_and_outcomes_are_kept(run, model, tmp_path):
    await run(asking(Skeptic("first", model)), claims("a\0\ud800"), settings={"purpose": "test"})
    asked, replied = query(tmp_path, "SELECT key, parent, sender, recipient, type, payload FROM messages")
    assert asked[1:5] == (None, "protocol", "first", "Claim")
    assert json.loads(asked[5]) == {"text": "a\0\ud800"}
    assert replied[1:5] == (asked[0], "first", "protocol", "Finding")
    [(request, reply, tokens)] = query(tmp_path, "SELECT request, reply, input_tokens FROM calls")
    assert json.loads(request)["messages"] == model.calls[0].messages
    assert reply == YES.model_dump_json() and tokens > 0
    assert query(tmp_path, "SELECT status, result FROM outcomes") == [("done", '{"loaded":true}')]
    assert query(tmp_path, "SELECT settings FROM runs") == [('{"purpose":"test"}',)]


async def test_a_reply_is_committed_before_the_protocol_sees_it(run, model, tmp_path):
    async def protocol(talk, claim):
        await talk.ask(Skeptic("first", model), claim)
        return query(tmp_path, "SELECT (SELECT count(*) FROM calls), count(*) FROM messages")

    [outcome] = await run(protocol, claims("a"))
    assert outcome.result == [(1, 2)]


async def test_resuming_repeats_nothing_whatever_the_order(run, model, tmp_path):
    protocol = asking(Skeptic("first", model))
    await run(protocol, claims("a", "b", "a"))
    outcomes = await run(protocol, claims("new", "b", "a", "a"))
    assert [outcome.result for outcome in outcomes] == [YES] * 4
    assert len(model.calls) == 4
    assert query(tmp_path, "SELECT count(*), (SELECT count(*) FROM outcomes) FROM messages") == [(8, 4)]


async def test_seats_and_repeats_never_share_an_answer(run, model):
    first, second = Skeptic("first", model), Skeptic("second", model)
    for _ in range(2):
        await run(lambda talk, claim: talk.ask_all([first, second, first], claim), claims("a"))
    assert len(model.calls) == 3


async def test_an_edited_prompt_or_another_model_is_asked_afresh(run, model):
    edited, other = Skeptic("first", model), ScriptedModel([YES], name="other")
    edited.instructions = "Is it very loaded?"
    for agent in (
        Skeptic("first", model),
        edited,
        Skeptic("first", model, temperature=0),
        Skeptic("first", other),
    ):
        await run(asking(agent), claims("a"))
    assert (len(model.calls), len(other.calls)) == (3, 1)


async def test_a_mended_check_rereads_old_replies_for_free(run, model):
    class Fussy(Skeptic):
        def check(self, claim, finding):
            return "No."

    [failed] = await run(asking(Fussy("first", model)), claims("a"))
    [mended] = await run(asking(Skeptic("first", model)), claims("a"))
    assert isinstance(failed.error, InvalidReply) and mended.result == YES
    assert len(model.calls) == 3


@pytest.mark.parametrize("trouble", [[CallFailed("timed out")], ["junk"] * 3])
@pytest.mark.parametrize("shareable", [False, True])
async def test_a_failure_is_retried_under_a_new_attempt(run, model, tmp_path, trouble, shareable):
    flaky = Skeptic("flaky", ScriptedModel([*trouble, YES], name="flaky"))
    flaky.shareable = shareable

    async def protocol(talk, claim):
        return await talk.ask_all([Skeptic("steady", model), flaky], claim)

    statuses = [(await run(protocol, claims("a")))[0].status for _ in range(3)]
    assert statuses == ["failed", "done", "done"]
    assert (len(model.calls), len(flaky.model.calls)) == (1, len(trouble) + 1)
    assert query(tmp_path, "SELECT attempt, status FROM outcomes") == [(1, "failed"), (2, "done")]


async def test_a_refusal_is_final_unless_the_user_asks(run):
    protocol = asking(Skeptic("first", ScriptedModel([Reply("", "m", refusal="No."), YES])))
    statuses = [
        (await run(protocol, claims("a"), retry_refused=r))[0].status for r in (False, False, True, False)
    ]
    assert statuses == ["refused", "refused", "done", "done"]


async def test_shareable_calls_merge_in_flight(run):
    shared = Skeptic("shared", ScriptedModel(lambda _: YES, latency=0.01))
    shared.shareable = True
    outcomes = await run(lambda talk, _: talk.ask(shared, Claim(text="same")), range(20))
    assert [outcome.result for outcome in outcomes] == [YES] * 20
    assert len(shared.model.calls) == 1


@pytest.mark.parametrize(("shareable", "expected"), [(False, 2), (True, 1)])
async def test_an_agent_without_a_model_is_answered_from_the_record(run, shareable, expected):
    seen = []

    class Plain(Agent[Claim, Finding]):
        async def respond(self, claim, context):
            seen.append(claim)
            return YES

    Plain.shareable = shareable
    for _ in range(2):
        assert [o.result for o in await run(asking(Plain("plain")), claims("a", "a"))] == [YES, YES]
    assert len(seen) == expected


async def test_an_agent_made_with_other_settings_is_asked_afresh(run):
    class Fixed(Agent[Claim, Finding]):
        def __init__(self, loaded):
            super().__init__("fixed")
            self.loaded = loaded

        async def respond(self, claim, context):
            return Finding(loaded=self.loaded)

    for loaded in (True, False):
        assert (await run(asking(Fixed(loaded)), claims("a")))[0].result.loaded is loaded


async def test_subclasses_and_infinities_survive_the_record(run):
    class Box(Message):
        content: Message

    class Weighed(Finding):
        text: str
        weight: float

    seen = []

    class Opener(Agent[Box, Finding]):
        shareable = True

        async def respond(self, box, context):
            seen.append(box)
            return Weighed(loaded=True, text=box.content.text, weight=float("-inf"))

    for _ in range(2):
        outcomes = await run(asking(Opener("opener")), [Box(content=claim) for claim in claims("a", "b")])
        assert [(o.result.text, o.result.weight) for o in outcomes] == [
            (text, float("-inf")) for text in "ab"
        ]
    assert len(seen) == 2


async def test_an_agent_asking_another_is_recorded_under_its_request(run, model, tmp_path):
    class Delegate(Agent[Claim, Finding]):
        async def respond(self, claim, context):
            return await context.ask(Skeptic("inner", model), claim)

    await run(asking(Delegate("outer")), claims("a"))
    outer, inner, *_ = query(tmp_path, "SELECT key, parent, sender, recipient FROM messages")
    assert inner[1:] == (outer[0], "outer", "inner")


async def test_chance_follows_the_seed_and_the_item(run):
    async def draw(talk, _):
        return talk.random.random()

    async def draws(items, seed):
        return {outcome.item: outcome.result for outcome in await run(draw, items, seed=seed)}

    assert await draws("ab", 1) == await draws("ba", 1) != await draws("ab", 2)
