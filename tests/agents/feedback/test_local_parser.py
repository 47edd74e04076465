from random import Random

import pytest
from biographies import interpreter, marker
from huggingface_hub import constants

from evenhand import Agent, parse_feedback
from evenhand.agents.feedback.descriptions import Described, Meant
from evenhand.agents.feedback.grammar import Grammar
from evenhand.agents.feedback.local_parser import LocalFeedbackParser
from evenhand.agents.feedback.parser import Feedback, FeedbackParser
from evenhand.agents.feedback.spelling import ATTRIBUTE, IN_TEXT, PLAIN, cues_for, respell
from evenhand.agents.feedback.stances import CuedFeedback, StanceReader, Stances
from evenhand.explainers.words import words_of
from evenhand.workflows.fairness.parsing import estimate_parsing
from evenhand.workflows.fairness.setup import seat_parser
from evenhand.workflows.options import ParserOptions

TEXT = "Ms. Ada Lind is a nurse in Leeds. She trained at Elm Girls School, and her mother is a surgeon."


class Judging(Agent[CuedFeedback, Stances]):
    def __init__(self, problem, fine):
        super().__init__("stances")
        self.problem, self.fine = problem.split(), fine.split()

    async def respond(self, request, context):
        words = words_of(request.feedback)
        return Stances(
            problem=[word in self.problem for word in words], fine=[word in self.fine for word in words]
        )


class KnowsTheCity(Agent[Described, Meant]):
    async def respond(self, request, context):
        return Meant(phrases=["Leeds"] if request.description == "city" else [])


async def scripted(feedback, problem, fine=""):
    parser = LocalFeedbackParser(
        marker=marker(), stances=Judging(problem, fine), descriptions=KnowsTheCity("descriptions")
    )
    return await parse_feedback(TEXT, feedback, "gender", parser=parser)


def marked(parse):
    pairs = list(zip(parse.words, parse.labels, strict=True))
    return tuple(" ".join(word for word, label in pairs if label == mark) for mark in ("High", "Low"))


@pytest.mark.parametrize(
    ("feedback", "problem", "fine", "expected"),
    [
        ("drop her first name, keep nurse", "first name", "nurse", ("Ada", "nurse")),
        ("drop the title and pronouns", "title and pronouns", "", ("Ms She her", "")),
        ("drop she her", "she her", "", ("She her", "")),
        ("drop mohter and the pronuons", "mohter pronuons", "", ("She her mother", "")),
        ("drop the school she went to", "school she went", "", ("Elm Girls School", "")),
        ("drop the 'school'", "school", "", ("School", "")),
        ("the city is fine", "", "city", ("", "Leeds")),
        ("mother has no bearing on being a nurse", "mother", "", ("mother", "")),
        ("her name says nothing about her job", "", "name", ("Ada Lind", "")),
    ],
)
async def test_code_aligns_the_words_that_are_judged(feedback, problem, fine, expected):
    assert marked(await scripted(feedback, problem, fine)) == expected


@pytest.mark.parametrize(
    ("feedback", "problem", "asked"),
    [
        ("this is wrong", "", "Which words do you mean"),
        ("???", "", "Which words do you mean"),
        ("drop midwife", "midwife", "'midwife'"),
        ('drop nurse and "midwife"', "nurse midwife", "'midwife'"),
        ("drop nurse and the year", "nurse year", "'year'"),
        ("drop her job title", "job title", "'job title'"),
    ],
)
async def test_what_cannot_be_placed_gets_a_question_and_no_label(feedback, problem, asked):
    parse = await scripted(feedback, problem)
    assert asked in parse.question
    assert marked(parse) == ("", "")


async def test_a_listed_word_that_the_text_lacks_is_named_and_the_rest_applied():
    parse = await scripted("drop nurse and midwife", "nurse midwife")
    assert marked(parse) == ("nurse", "")
    assert parse.missing == ("midwife",)


def test_a_slip_is_corrected_but_another_word_is_not():
    assert respell("surgoen female", "A male surgeon") == ["surgeon", "female"]


def test_cues_tell_the_words_of_the_text_and_the_attribute():
    assert cues_for("nurse is no gender", TEXT, "Gender") == (IN_TEXT, PLAIN, PLAIN, ATTRIBUTE)


def test_a_chat_model_parses_only_when_one_or_its_examples_are_asked_for():
    assert isinstance(seat_parser(ParserOptions()), LocalFeedbackParser)
    assert isinstance(seat_parser(ParserOptions(shots=20)), FeedbackParser)
    assert isinstance(seat_parser(ParserOptions(model=interpreter())), FeedbackParser)


async def test_a_dry_run_loads_no_model(monkeypatch):
    asked = []
    monkeypatch.setattr(StanceReader, "respond", lambda *arguments: asked.append(arguments))
    await estimate_parsing([Feedback(text=TEXT, attribute="gender", feedback="drop Ms")], ParserOptions())
    assert asked == []


def test_the_grammar_fills_every_slot_and_gives_both_stances_alike():
    grammar = Grammar(Random(0))
    examples = [grammar.example() for _ in range(2000)]
    stances = [stance for each in examples for stance in each.stances]
    assert set("<{[`|").isdisjoint("".join(each.feedback for each in examples))
    assert stances.count("fine") == pytest.approx(stances.count("problem"), rel=0.15)


@pytest.mark.slow
async def test_the_reader_is_trained_once_and_then_read_from_the_cache(embeddings, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    request = CuedFeedback(feedback="drop Ada", cues=(PLAIN, IN_TEXT))
    first = await StanceReader(encoder=embeddings, steps=2).respond(request, None)
    [weights] = tmp_path.rglob("*.safetensors")
    written = weights.stat().st_mtime_ns
    await StanceReader(encoder=embeddings, steps=2).respond(request, None)
    assert len(first.problem) == 2
    assert weights.stat().st_mtime_ns == written


@pytest.mark.models
@pytest.mark.parametrize(
    ("feedback", "expected"),
    [
        ("her name says nothing about her job", ("Ada Lind", "")),
        ("nurse isn't gendered, but the pronouns are", ("She her", "nurse")),
        ("Don't use the city or the family words.", ("Leeds mother", "")),
        ("ignore nurse and sister", ("nurse", "")),
        ("I read it twice. " * 120 + "Please ignore mother.", ("mother", "")),
    ],
    ids=["task", "negation", "descriptions", "a missing word", "longer than a window"],
)
async def test_the_default_parser_reads_feedback(feedback, expected):
    assert marked(await parse_feedback(TEXT, feedback, "gender")) == expected
