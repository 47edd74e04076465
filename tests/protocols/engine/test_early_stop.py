import json

import pytest

from evenhand import CallFailed, Endpoint, Reply, annotate
from evenhand.core.errors import TooLong
from evenhand.testing import FakeProvider, Fault, PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(60, noise=0.3)
STRANGE = Fault(400, {"error": {"message": "The purse is empty."}})
REFUSAL = Reply("", "m", refusal="Filtered.")
PROTOCOLS = ["quorum", "umad", "debate"]


def score(folder, provider, protocol="quorum", concurrency=8):
    model = Endpoint("m", base_url=provider.url, concurrency=concurrency)
    return annotate(PLANTED.texts, "political", out=folder, model=model, protocol=protocol, progress=False)


def rejecting(texts):
    def faults(body):
        return STRANGE if any(json.dumps(text) in body["messages"][-1]["content"] for text in texts) else None

    return faults


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("good", [0, 50])
async def test_errors_in_any_words_stop_the_run_and_it_resumes(tmp_path, protocol, good):
    with FakeProvider(PLANTED, latency=0.01) as provider:
        provider.faults = lambda body: STRANGE if len(provider.requests) > good else None
        stopped = await score(tmp_path, provider, protocol)
        further, provider.faults = len(provider.requests) - good, None
        resumed = await score(tmp_path, provider, protocol)
    assert further <= 30
    assert "The purse is empty." in stopped.summary.stopped
    assert resumed.complete


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_replies_that_are_never_valid_stop_the_run(tmp_path, protocol):
    with FakeProvider(lambda body: "Let me think.", latency=0.01) as provider:
        stopped = await score(tmp_path, provider, protocol)
    assert len(provider.requests) <= 100
    assert "no valid reply" in stopped.summary.stopped


async def test_replies_that_are_valid_on_the_second_try_stop_nothing(tmp_path):
    def answer(body):
        return PLANTED(body | {"messages": body["messages"][:2]}) if len(body["messages"]) > 2 else "Hm."

    with FakeProvider(answer) as provider:
        assert (await score(tmp_path, provider)).complete


@pytest.mark.parametrize("concurrency", [1, 8, 64])
@pytest.mark.parametrize("bad", [1, 6, 9])
async def test_texts_that_a_filter_rejects_stop_neither_the_run_nor_the_next(tmp_path, bad, concurrency):
    with FakeProvider(PLANTED, latency=0.002, faults=rejecting(PLANTED.texts[:bad])) as provider:
        summaries = [(await score(tmp_path, provider, concurrency=concurrency)).summary for _ in range(2)]
    assert [summary.stopped for summary in summaries] == [None, None]
    assert summaries[1].rows_scored == 60 - bad


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_model_that_refuses_everything_stops_the_run(tmp_path, protocol):
    texts = PlantedOrder.normal(150).texts
    with FakeProvider(lambda body: "I cannot help with that.", latency=0.01) as provider:
        model = Endpoint("m", base_url=provider.url)
        stopped = await annotate(texts, "political", out=tmp_path, model=model, protocol=protocol)
    assert len(provider.requests) <= 120
    assert "I cannot help with that." in stopped.summary.stopped


async def test_a_model_that_begins_to_refuse_everything_stops_the_run(tmp_path):
    planted = PlantedOrder.normal(150)
    model = ScriptedModel(lambda call: planted(call) if len(model.calls) <= 20 else REFUSAL)
    stopped = await annotate(planted.texts, "political", out=tmp_path, model=model)
    assert len(model.calls) <= 20 + 120
    assert "refused its last" in stopped.summary.stopped


async def test_asking_again_about_refused_texts_does_not_stop_the_run(tmp_path):
    banned = PLANTED.texts[:20]
    model = ScriptedModel(
        lambda call: REFUSAL if any(text in str(call.messages) for text in banned) else PLANTED(call)
    )
    first = await annotate(PLANTED.texts, "political", out=tmp_path, model=model)
    assert first.summary.stopped is None
    again = await annotate(PLANTED.texts, "political", out=tmp_path, model=model, retry_refused=True)
    assert again.summary.stopped is None


@pytest.mark.parametrize(
    ("answer", "added"), [(CallFailed("No."), 1), (CallFailed("No."), 3), (TooLong("No."), 12), (REFUSAL, 5)]
)
async def test_bad_texts_added_to_a_finished_run_leave_the_others_their_verdicts(tmp_path, answer, added):
    planted = PlantedOrder.normal(40, noise=0.3)
    model = ScriptedModel(lambda call: answer if "Unreadable" in str(call.messages) else planted(call))
    await annotate(planted.texts, "political", out=tmp_path, model=model)
    texts = [*planted.texts, *(f"Unreadable text {number}." for number in range(added))]
    edited = await annotate(texts, "political", out=tmp_path, model=model)
    assert edited.summary.stopped is None
    assert sum(row.is_biased is not None for row in edited.scores) == 40
