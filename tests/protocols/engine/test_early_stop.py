import json

import pytest

from evenhand import Endpoint, annotate
from evenhand.testing import FakeProvider, Fault, PlantedOrder

PLANTED = PlantedOrder.normal(60, noise=0.3)
STRANGE = Fault(400, {"error": {"message": "The purse is empty."}})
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
