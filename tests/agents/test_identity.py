import re
from dataclasses import dataclass

import numpy as np
import pytest
from roles import Claim, Finding, asking, claims

from evenhand import Agent, Checker, ComparingReferee, Debiaser, Engine, KeywordExtractor, RuleJudge, Taxonomy
from evenhand.agents.identity import role_name
from evenhand.runs.seats import describe_seat
from evenhand.testing import ScriptedModel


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


def test_default_seats_keep_the_names_and_fingerprints_that_run_ids_hold():
    assert role_name(Debiaser) == "Debiaser v2"
    assert role_name(Checker) == "Checker v2"
    assert RuleJudge("judge").fingerprint == "66649a9593aa8601d4efae15"
    assert Checker().fingerprint == "9ddca040c17c4c0273a64294"


def test_a_built_in_role_can_be_renamed_and_edited():
    class Renamed(Agent[Claim, Finding], stored_as="RuleJudge"):
        respond = WordList.respond

    assert role_name(Renamed) == "RuleJudge"
    assert Renamed("other").fingerprint == RuleJudge("other").fingerprint


def test_a_subclass_has_its_own_name_and_does_not_follow_the_built_in_source(monkeypatch):
    before = Strict("strict", ScriptedModel([])).fingerprint
    monkeypatch.setattr(ComparingReferee, "respond", WordList.respond, raising=False)
    assert role_name(Strict) == "Strict"
    assert Strict("strict", ScriptedModel([])).fingerprint == before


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


async def test_lists_enter_the_run_id():
    listed, bare = WordList("list", ["a"]), WordList("list")
    assert await describe_seat(listed) != await describe_seat(bare)


def test_a_subclass_of_the_extractor_is_told_from_the_built_in_one():
    class Own(KeywordExtractor):
        pass

    assert Own(Taxonomy.load()).fingerprint != KeywordExtractor(Taxonomy.load()).fingerprint
