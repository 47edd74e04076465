import pytest

from evenhand import CallFailed, Panel, Reply, annotate
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(60, noise=0.3)
CUT_OFF = Reply("", "scripted", cut_off=True)


def needing(tokens):
    return ScriptedModel(lambda call: PLANTED(call) if call.max_tokens >= tokens else CUT_OFF, concurrency=4)


def score(folder, model, **sampling):
    panel = Panel.of(model, **sampling)
    return annotate(PLANTED.texts, "political", out=folder, panel=panel, expected_share=0.5, progress=False)


@pytest.mark.parametrize("tokens", [2000, 10_000])
async def test_the_room_that_a_model_needs_is_learnt_once(tmp_path, tokens):
    assert (await score(tmp_path, first := needing(tokens))).complete
    assert (await score(tmp_path, again := needing(tokens))).complete
    assert len(first.calls) <= 120 + 8
    assert not again.calls


async def test_one_runaway_reply_gives_no_other_call_more_room(tmp_path):
    model = ScriptedModel(lambda call: CUT_OFF if len(model.calls) == 50 else PLANTED(call), concurrency=4)
    await score(tmp_path, model)
    assert [call.max_tokens for call in model.calls].count(4096) == 1


async def test_room_that_the_server_rejects_is_given_up(tmp_path):
    def answer(call):
        if call.max_tokens > 1024:
            return CallFailed("The context is too short.")
        return CUT_OFF if len(model.calls) == 1 else PLANTED(call)

    model = ScriptedModel(answer, concurrency=4)
    assert (await score(tmp_path, model)).summary.conversations == {"scored": 120}


@pytest.mark.parametrize("before", [{}, {"max_tokens": 200}, {"temperature": 0}])
async def test_raising_max_tokens_reuses_every_whole_reply(tmp_path, before):
    await score(tmp_path, needing(500), **before)
    raised = await score(tmp_path, model := needing(500), **before | {"max_tokens": 3000})
    assert raised.complete
    assert not model.calls


async def test_raising_max_tokens_asks_again_where_replies_were_cut_off(tmp_path):
    await score(tmp_path, needing(5000), max_tokens=10)
    assert (await score(tmp_path, needing(5000), max_tokens=5000)).complete
