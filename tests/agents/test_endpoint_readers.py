import json

import pytest

from evenhand import Endpoint, Reader, UsageError, Wording, annotate
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder

PLANTED = PlantedOrder.normal(12)


def answer(body):
    return "Yes" if "logprobs" in body else PLANTED(body)


def gives_logprobs(request, respond):
    status, body = respond()
    truth = next(
        (
            truth
            for text, truth in PLANTED.truth.items()
            if json.dumps(text) in request["messages"][0]["content"]
        ),
        0,
    )
    top = [
        {"token": "Yes", "logprob": truth - 5},
        {"token": " no", "logprob": -5},
        {"token": "\n", "logprob": -9999},
    ]
    body["choices"][0]["logprobs"] = {"content": [{"top_logprobs": top}]}
    return status, body


def rejects_logprobs(request, respond):
    named = next((name for name in ("logprobs", "top_logprobs") if name in request), None)
    return (400, {"error": {"message": f"Unsupported parameter: '{named}'"}}) if named else respond()


async def read(provider, folder):
    tables = {
        "endpoints": {"hosted": {"name": "fake", "base_url": provider.url}},
        "referees": [{"model": "hosted", "reads": True}],
    }
    config = Config.model_validate(tables)
    result = await annotate(
        PLANTED.texts, "political", config=config, protocol="direct", expected_share=0.5, out=folder
    )
    return {row.text: row.bias_score for row in result.scores}


async def test_logprobs_give_the_scores_and_are_on_the_record(tmp_path):
    with FakeProvider(answer, habits=[gives_logprobs]) as provider:
        scores = await read(provider, tmp_path)
        assert await read(provider, tmp_path) == scores
    assert sorted(scores, key=scores.get) == sorted(scores, key=PLANTED.truth.get)
    assert len(provider.requests) == 1 + len(scores)


@pytest.mark.parametrize("habits", [[], [rejects_logprobs]])
async def test_without_logprobs_each_text_is_rated(tmp_path, habits):
    with FakeProvider(lambda body: "No" if "sky" in str(body) else PLANTED(body), habits=habits) as provider:
        scores = await read(provider, tmp_path)
    assert scores[max(scores, key=PLANTED.truth.get)] > scores[min(scores, key=PLANTED.truth.get)]
    assert sum("You are a rater" in str(request) for request in provider.requests) == len(scores)


def test_a_wording_for_an_nli_model_does_not_suit_an_endpoint():
    with pytest.raises(UsageError, match="two answers"):
        Reader("hosted", Endpoint("fake", base_url="http://127.0.0.1:1/v1"), [Wording(["This is biased."])])
