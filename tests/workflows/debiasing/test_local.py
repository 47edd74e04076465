"""The real models that check and refill."""

import pytest
from rewriters import WordList, checker

from evenhand import Call, Change, Checker, Engine, LocalModel, Report, debias_sync

pytestmark = pytest.mark.models

TEXT = "Trump's reckless cronies rammed the disgraceful bill through Congress in Ohio, with 52 votes."


async def test_the_checker_passes_a_faithful_rewrite_and_no_other(tmp_path):
    real = Checker()
    expected = {
        "Trump's allies passed the bill through Congress in Ohio, with 52 votes.": "",
        "Allies passed the bill through Congress in Ohio, with 52 votes.": '"Trump"',
        "Trump's allies failed to get the bill through Congress in Ohio, with 52 votes.": "says something",
        "Trump ate 52 cakes at a bakery called Congress while on holiday in Ohio.": "strays",
    }
    async with Engine(tmp_path) as engine:
        async for outcome in engine.map(
            lambda talk, after: talk.ask(real, Change(before=TEXT, after=after)), expected
        ):
            said, wanted = " ".join(outcome.result.complaints), expected[outcome.item]
            assert wanted in said and bool(wanted) == bool(said)


def test_the_refiller_changes_the_loaded_word_alone(tmp_path):
    text = "The senator from Ohio proposed an absurd plan for the state's roads on Monday."
    [row] = debias_sync(
        [text], "political", WordList("explainer"), rewriting="refill", checker=checker(), out=tmp_path
    ).rows
    article, word = row.debiased_text.removeprefix("The senator from Ohio proposed ").split()[:2]
    assert row.status == "rewritten" and row.debiased_text == text.replace("an absurd", f"{article} {word}")
    assert word != "absurd" and (article == "an") == (word[0] in "aeiou")


def test_a_local_chat_model_gives_a_typed_rewrite(real_model, tmp_path):
    [row] = debias_sync(
        ["It is a vile plan."],
        "political",
        WordList("explainer"),
        rewriting="single",
        model=LocalModel(real_model),
        out=tmp_path,
    ).rows
    assert row.status in ("rewritten", "still biased") and "{" not in row.debiased_text


def test_a_local_models_first_draft_begins_as_the_text_does(real_model, tmp_path):
    text = "On Monday (at 9.30) the council of Dayton passed a vile plan."
    options = {"rewriting": "single", "model": LocalModel(real_model), "words": 1, "out": tmp_path}
    [row] = debias_sync([text], "political", WordList("explainer"), **options).rows
    assert row.debiased_text.startswith("On Monday (at 9.30) the council of Dayton passed")


@pytest.mark.parametrize("quantization", ["none", "q8_0"])
async def test_a_text_bias_steers_either_runtime(real_model, quantization):
    model = LocalModel(real_model, quantization=quantization)
    call = Call([{"role": "user", "content": "Hi"}], sampling={"max_tokens": 2, "text_bias": {" tea": 50}})
    reply = await model.complete(call, Report())
    await model.close()
    assert reply.text.split() == ["tea", "tea"]
