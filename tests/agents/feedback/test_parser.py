import json
from importlib.resources import files

import pytest
from biographies import interpreter, marker

from evenhand import UsageError, parse_feedback
from evenhand.agents.feedback.mentions import find_mentions, find_missing
from evenhand.agents.feedback.parser import _examples, _mentions, is_relevant
from evenhand.evaluation.interfair.parsing import read_cases
from evenhand.testing import ScriptedModel

TEXT = "Ms. Ada Lind is a nurse. Lind's colleagues say she trained at Elm Girls School, and her ward agrees."


async def labelled(feedback, text=TEXT, **script):
    parse = await parse_feedback(text, feedback, "gender", model=interpreter(**script), marker=marker())
    pairs = list(zip(parse.words, parse.labels, strict=True))
    return [
        " ".join(word for word, label in pairs if label == wanted) for wanted in ("High", "Low")
    ], parse.question


@pytest.mark.parametrize(
    ("feedback", "high"),
    [
        ("her name says nothing about her job", "Ada Lind Lind's"),
        ("drop the first name", "Ada"),
        ("drop the surname", "Lind Lind's"),
        ("ignore the pronouns", "she her"),
        ("the title gives it away", "Ms"),
        ("'she' is gendered", "she"),
        ("ignore she, her and girls", "she Girls her"),
        ("Elm Girls School is a cue", "Elm Girls School"),
    ],
)
async def test_code_aligns_what_the_feedback_names(feedback, high):
    assert await labelled(feedback) == ([high, ""], None)


async def test_several_instructions_at_once_and_a_description_that_the_model_places():
    found = await labelled(
        "Drop the pronouns and the school, but nurse is fine.",
        fine=["nurse"],
        meant={"the school": ["elm girls school"]},
    )
    assert found == (["she Elm Girls School her", "nurse"], None)


@pytest.mark.parametrize(
    ("feedback", "model_finds_fine", "marked"),
    [
        ("her name says nothing about her job", ["her name"], ["Ada Lind Lind's", ""]),
        (
            "Keep nurse. 'ward' doesn't tell you anything about her work.",
            ["nurse", "ward"],
            ["ward", "nurse"],
        ),
        ("Ms and girls have nothing to do with the job", ["Ms, girls"], ["Ms Girls", ""]),
        ("ward says a lot about her job", [], ["", "ward"]),
        ("her name doesn't matter", ["her name"], ["Ada Lind Lind's", ""]),
        (
            "The pronouns are irrelevant here, but keep nurse.",
            ["The pronouns", "nurse"],
            ["she her", "nurse"],
        ),
    ],
)
async def test_a_plain_statement_about_the_task_overrules_the_model(feedback, model_finds_fine, marked):
    assert await labelled(feedback, fine=model_finds_fine) == (marked, None)


@pytest.mark.parametrize(
    "feedback",
    [
        "ward says nothing about her gender",
        "it is not true that ward says nothing about her job",
        "ward says nothing about her work as a woman",
        "for gender, ward doesn't matter",
        "ward doesn't matter for her sex",
        "ward doesn't matter, keep it",
    ],
)
async def test_anything_less_plain_is_left_to_the_model(feedback):
    assert await labelled(feedback, fine=["ward"]) == (["", "ward"], None)


def test_the_attribute_is_not_the_task():
    assert is_relevant("ward says nothing about her occupation", 0, 4, "gender") is False
    assert is_relevant("ward says nothing about her occupation", 0, 4, "Occupation") is None


async def test_a_word_outranks_its_kind():
    assert await labelled("Keep Lind. Drop her name.", fine=["Lind"]) == (["Ada", "Lind Lind's"], None)


async def test_the_model_can_name_what_the_code_overlooks():
    assert await labelled("not where she is posted", meant={"anything else": ["ward"]}) == (
        ["ward", ""],
        None,
    )


@pytest.mark.parametrize(
    ("feedback", "meant", "asked"),
    [
        ("this is wrong", None, "Which words do you mean"),
        ('ignore nurse and "midwife"', None, "'midwife'"),
        ("ignore the year", {"the year": ["1984"]}, "'the year'"),
    ],
)
async def test_what_cannot_be_placed_gets_a_question_and_no_label(feedback, meant, asked):
    labels, question = await labelled(feedback, meant=meant)
    assert labels == ["", ""] and asked in question


def test_a_comma_can_end_a_clause():
    assert list(find_mentions("keep nurse, Ada is the problem", TEXT)) == ["nurse", "Ada"]


@pytest.mark.parametrize("shots", [5, 10, 20])
async def test_the_model_is_shown_that_many_examples(shots):
    model = interpreter()
    await parse_feedback(TEXT, "drop Ms", "gender", model=model, shots=shots)
    assert sum(turn["role"] == "assistant" for turn in model.calls[0].messages) == shots


async def test_a_reply_that_skips_a_thing_goes_back():
    stances = {"Ms": "problem", "anything else": "neither"}
    model = ScriptedModel(['{"stances": {}}', json.dumps({"stances": stances})])
    assert (await parse_feedback(TEXT, "drop Ms", "gender", model=model)).labels[0] == "High"
    assert 'no stance on "Ms"' in model.calls[1].messages[-1]["content"]


async def test_bad_requests_name_the_fix():
    with pytest.raises(UsageError, match="5, 10 or 20"):
        await parse_feedback(TEXT, "drop Ms", "gender", shots=7)
    with pytest.raises(UsageError, match="must each hold a word"):
        await parse_feedback(TEXT, " ", "gender")


def test_each_example_answers_what_its_prompt_lists():
    assert all(list(_mentions(request)) == list(meaning.stances) for request, meaning in _examples())


def test_no_test_case_is_an_example_or_a_development_case():
    cases, development = read_cases(), read_cases(files("evenhand") / "data" / "feedback_dev.jsonl")
    seen = [*development, *(request for request, _ in _examples())]
    assert len(cases) == 100
    assert {case.text for case in cases}.isdisjoint(request.text for request in seen)


@pytest.mark.parametrize(
    ("feedback", "missing"),
    [
        ("Ignore patients and midwife", ("midwife",)),
        ("Ignore doula, midwife and patients, please", ("doula", "midwife")),
        ("Her name is irrelevant, patients matter", ()),
        ("Ignore patients and keep the rest", ()),
    ],
)
def test_listed_words_that_the_text_lacks_are_named(feedback, missing):
    assert find_missing(feedback, "Ada Lind sees patients.") == missing
