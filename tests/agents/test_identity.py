import re
from dataclasses import dataclass

import numpy as np
import pytest
from roles import Claim, Finding, asking, claims

from evenhand import (
    Agent,
    AutoGenAgent,
    Checker,
    ComparingReferee,
    Debiaser,
    Engine,
    FeedbackParser,
    KeywordExtractor,
    LLMJudge,
    Reader,
    ReadingReferee,
    RuleJudge,
    Substituter,
    Taxonomy,
    Wording,
)
from evenhand.agents.feedback.marker import Marker
from evenhand.agents.feedback.rationalizer import LLMRationalizer
from evenhand.agents.identity import STORED_NAMES, role_name
from evenhand.agents.panel.rater import Rater
from evenhand.agents.rewriting.editor import Editor
from evenhand.agents.rewriting.refiller import Refiller
from evenhand.agents.swapping.extractor import LLMExtractor
from evenhand.agents.swapping.guard import RefereeGuard
from evenhand.agents.swapping.substituter import LLMSubstituter
from evenhand.core.versions import LATEST, using
from evenhand.runs.seats import describe_seat
from evenhand.testing import ScriptedModel

# What release 0.1.0 gives for the agents below.
RELEASED = {
    "AutoGenAgent": "ffa8d4575a0182e5764a9196",
    "Checker": "2c6ba7297cd954af9cb5eb33",
    "ComparingReferee": "2f884deabc5f1c5fc1c360db",
    "Debiaser": "d78217a33055b2a0d39b5875",
    "Editor": "0a1e37d0b6a9ce60d7416991",
    "FeedbackParser": "85523b9915909e410139c61c",
    "Extractor": "33b0eff4ff69b010e4d77f37",
    "LLMExtractor": "eb2acfe8569255b2ebd569b8",
    "LLMJudge": "0db0361d708a30c925be9c37",
    "LLMRationalizer": "a74e6e50060f0f3058e52dcd",
    "LLMSubstituter": "cec9b5ac965d0f246ba784ab",
    "Marker": "b6ea206c252df33ae82ede55",
    "Rater": "38e3701079c96f68947a5fcb",
    "Reader": "f7035cc829d3d97445313f64",
    "ReadingReferee": "d7bfacffba694f1f8099304f",
    "RefereeGuard": "b94d95ae3b60330a009016ec",
    "Refiller": "8ecff05bcec2cfc761dc18aa",
    "RuleJudge": "8ba545fed303e1e8da202789",
    "Substituter": "df72112c8e600c8a2b21f53e",
}
RELEASED_SUBCLASS = "055692ffe2f0fc0838a12c08"


def built_in_roles():
    model, taxonomy, rater = ScriptedModel([]), Taxonomy.load(), Rater("rater", ScriptedModel([]))
    reader = Reader("reader", model, [Wording(["Biased."])])
    return [
        AutoGenAgent(rater, print),
        Checker(least_likeness=0.5, logician=model),
        ComparingReferee("referee", model, temperature=0, stop=["\n"]),
        Debiaser("debiaser", model, max_tokens=9),
        Editor("editor", model),
        FeedbackParser("parser", model, shots=5),
        KeywordExtractor(taxonomy),
        LLMExtractor("extractor", model, taxonomy),
        LLMJudge("judge", model),
        LLMRationalizer("explainer", model, rater),
        LLMSubstituter("substituter", model, taxonomy),
        Marker(),
        rater,
        reader,
        ReadingReferee(reader),
        RefereeGuard(rater, "gender"),
        Refiller(rater, name="other"),
        RuleJudge(name="judge"),
        Substituter(taxonomy, reserved=True),
    ]


class Strict(ComparingReferee):
    instructions = "Be strict."


class WordList(Agent[Claim, Finding]):
    def __init__(self, name, words=None):
        super().__init__(name)
        self.words = words

    async def respond(self, claim, context):
        return Finding(loaded=claim.text in self.words)


@dataclass
class Box:
    content: object


def test_built_in_roles_have_the_names_and_fingerprints_of_the_release():
    with using({}):
        assert {role_name(type(agent)): agent.fingerprint for agent in built_in_roles()} == RELEASED


def test_a_built_in_role_can_be_renamed_and_edited():
    class Renamed(Agent[Claim, Finding], stored_as="RuleJudge"):
        respond = WordList.respond

    assert role_name(Renamed) == "RuleJudge"
    assert Renamed(name="judge").fingerprint == RELEASED["RuleJudge"]


def test_a_subclass_keeps_its_own_name_and_its_released_fingerprint(monkeypatch):
    monkeypatch.setattr(ComparingReferee, "respond", WordList.respond, raising=False)
    assert role_name(Strict) == "Strict"
    assert Strict("strict", ScriptedModel([]), seed=1).fingerprint == RELEASED_SUBCLASS


def test_every_built_in_role_has_a_version():
    assert set(STORED_NAMES.values()) <= set(LATEST)


async def test_an_edited_word_list_is_not_answered_from_the_record(tmp_path):
    for words, loaded in ((["vile"], False), (["vile", "spineless"], True)):
        async with Engine(tmp_path) as engine:
            [outcome] = [
                each async for each in engine.map(asking(WordList("list", words)), claims("spineless"))
            ]
        assert outcome.result.loaded is loaded


@pytest.mark.parametrize(
    "wrap",
    [
        lambda word: [word],
        lambda word: (word,),
        lambda word: {word},
        lambda word: {word: 1},
        lambda word: {"nested": [{("deep", word)}]},
        lambda word: Claim(text=word),
        lambda word: [Box(word), object()],
        lambda word: np.array([word]),
        str.encode,
        re.compile,
    ],
)
def test_the_fingerprint_follows_plain_data(wrap):
    assert WordList("list", wrap("a")).fingerprint == WordList("list", wrap("a")).fingerprint
    assert WordList("list", wrap("a")).fingerprint != WordList("list", wrap("b")).fingerprint
    assert WordList("list", words=wrap("a")).fingerprint != WordList("list", words=wrap("b")).fingerprint


def test_the_fingerprint_ignores_what_is_not_data():
    words = iter(["a"])
    assert WordList("list", words).fingerprint == WordList("list").fingerprint
    assert list(words) == ["a"]


def test_data_that_holds_itself_has_a_fingerprint():
    words = ["a"]
    words.append(words)
    assert WordList("list", words).fingerprint != WordList("list").fingerprint


async def test_lists_enter_the_run_id_of_new_folders_only():
    listed, bare = WordList("list", ["a"]), WordList("list")
    assert await describe_seat(listed) != await describe_seat(bare)
    with using({}):
        assert await describe_seat(listed) == await describe_seat(bare)


def test_a_subclass_of_the_extractor_is_told_from_the_built_in_one():
    class Own(KeywordExtractor):
        pass

    assert Own(Taxonomy.load()).fingerprint != RELEASED["Extractor"]
