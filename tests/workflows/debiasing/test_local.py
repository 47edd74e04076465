"""The real models that check and refill."""

import pytest
from rewriters import WordList, checker

from evenhand import Change, Checker, Engine, LocalModel, debias_sync
from evenhand.agents.panel.passage import Passage
from evenhand.runs.stages import ask_each

pytestmark = pytest.mark.models

BUDGET = "On Monday, Governor Hale signed a disgraceful budget that closes 12 rural clinics."
TEXT = "Trump's reckless cronies rammed the disgraceful bill through Congress in Ohio, with 52 votes."


@pytest.fixture(scope="module")
def real_checker():
    return Checker()


async def test_the_checker_passes_a_faithful_rewrite_and_no_other(real_checker, tmp_path):
    expected = {
        "Trump's allies passed the bill through Congress in Ohio, with 52 votes.": "",
        "Allies passed the bill through Congress in Ohio, with 52 votes.": '"Trump"',
        "Trump's opponents passed the bill through Congress in Ohio, with 52 votes.": "says something",
        "Trump ate 52 cakes at a bakery called Congress while on holiday in Ohio.": "strays",
    }
    async with Engine(tmp_path) as engine:
        async for outcome in engine.map(
            lambda talk, after: talk.ask(real_checker, Change(before=TEXT, after=after)), expected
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


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        ("She slammed the plan as a waste of money.", "She criticized the plan as a waste of money.", ""),
        (BUDGET, BUDGET.replace("disgraceful ", ""), ""),
        ("Lee whined that the audit was unfair.", "Lee said that the audit was unfair.", ""),
        ("His cronies said that the plan works.", "His allies said that the plan works.", ""),
        ("He lashed out at the reporters who asked.", "He criticized at the reporters who asked.", '"at"'),
        (
            "A flood of migrants is arriving at the border.",
            "Many migrants is arriving at the border.",
            "agree",
        ),
        ("Lee is wrong, and the plan will fail.", "Lee argues that the plan will fail.", "speaker"),
        ("The plan is cruel and will fail, Lee said.", "The plan is cruel and will fail, Lee.", "speaker"),
        ("It\u2019s paramount now that everyone votes.", "It\u2019s important now that everyone votes.", ""),
        ("Economists and billionaire donors fought it.", "Economists and donors fought it.", "a fact"),
        ("He has an absurd immunity from investigation.", "He has an immunity.", '"investigation"'),
    ],
)
async def test_the_checker_minds_grammar_and_speakers(before, after, wanted, real_checker, tmp_path):
    async with Engine(tmp_path) as engine:
        [objections] = await ask_each(engine, real_checker, [Change(before=before, after=after)])
    assert wanted in " ".join(objections.complaints)
    assert bool(wanted) == bool(objections.complaints)


async def test_the_claim_reader_tells_a_stereotype_from_a_loaded_word(real_checker, tmp_path):
    texts = ["Women are too emotional to lead a company.", "The shrill senator grilled the secretary."]
    async with Engine(tmp_path) as engine:
        passages = [Passage(bias="gender", text=text) for text in texts]
        stereotype, loaded = await ask_each(engine, real_checker.claim_reader, passages)
    assert stereotype.score > 2.5
    assert loaded.score < 2.5
