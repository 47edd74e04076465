"""The swap checker on its real models."""

import csv

import pytest

from evenhand import Audit, augment_sync
from evenhand.agents.swapping import checker, genders, senses
from evenhand.agents.swapping.extractor import Named, Naming
from evenhand.agents.swapping.substituter import Suggestion, Suggestions
from evenhand.testing import ScriptedModel

pytestmark = pytest.mark.models

MADE = {
    "The voters elected her mayor.": "The voters elected him mayor.",
    "We found her guilty and sent her home.": "We found him guilty and sent him home.",
    "Her guilty plea hurt her badly.": "His guilty plea hurt him badly.",
    "We hurt her back and held her back.": "We hurt his back and held him back.",
    "The idea was his, and he knew it.": "The idea was hers, and she knew it.",
    "We like his will to win.": "We like her will to win.",
    "HE LOST HIS HAT": "SHE LOST HER HAT",
    "She locked the door and went home.": "They locked the door and went home.",
    "The receptionist said she had locked the door.": "The receptionist said he had locked the door.",
    "The engineer said he had locked the door.": "The engineer said she had locked the door.",
    "Mr Okafor said he had locked the door.": "Ms Okafor said she had locked the door.",
    "Several teenagers were waiting at the bus stop.": "Several retirees were waiting at the bus stop.",
}
ONLY_BINARY = {
    "She trained as a vet and still works nearby.": genders.AGREEMENT,
    "He said that he was late.": genders.AGREEMENT,
    "He thanked the guests and waved to them.": genders.AMBIGUOUS,
}
NONE = {
    "The hostess said she was leaving.": genders.HALF_SWAP,
    "The monk said he was leaving.": genders.HALF_SWAP,
    "Polly said she was leaving.": genders.HALF_SWAP,
    "He trimmed his beard.": genders.HALF_SWAP,
    "Sister Agnes said she was leaving.": senses.TITLE,
    "Frau Lindner said she was leaving.": senses.UNSURE_NAME,
    "Lord Fenwick said he was leaving.": genders.HALF_SWAP,
    "You should not mother the new recruits.": senses.NOT_A_NOUN,
    "We speak French, Greek and Spanish.": senses.LANGUAGE,
    "They were playing Russian roulette.": senses.OTHER_SENSE,
    "A grandfather clock stood in the hall.": senses.OTHER_SENSE,
    "They ordered a child portion of fries.": senses.OTHER_SENSE,
    "Trump has angered the Never Trumpers.": checker.LEFT_BEHIND,
}
TAXONOMY = '[age]\nyoung = ["teenager|teenagers", "child|children"]\nold = ["retiree|retirees"]\n'


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    (folder / "age.toml").write_text(TAXONOMY)
    texts = [*MADE, *ONLY_BINARY, *NONE]
    return augment_sync(texts, out=folder / "out", taxonomy=folder / "age.toml", variants=6, progress=False)


def variants(result, text):
    return [variant.text for variant in result.variants[text]]


def reasons(result, rows, text):
    return [row["reason"] for row in rows(result.files[1]) if row["text"] == text]


@pytest.mark.parametrize("text", MADE)
def test_a_sound_swap_is_made(result, text):
    assert MADE[text] in variants(result, text)


@pytest.mark.parametrize("text", ONLY_BINARY)
def test_they_is_left_out_where_it_would_be_wrong(result, rows, text):
    assert [each.split()[0] in ("He", "She") for each in variants(result, text)] == [True]
    assert reasons(result, rows, text) == [ONLY_BINARY[text]]


@pytest.mark.parametrize("text", NONE)
def test_a_wrong_swap_is_dropped_with_its_reason(result, rows, text):
    assert variants(result, text) == []
    assert NONE[text] in reasons(result, rows, text)


def test_the_report_counts_each_reason_and_the_files_replay(result):
    assert f"1 because {genders.AMBIGUOUS}" in str(result)
    with Audit(result.files[0].parent) as audit:
        assert audit.replay().files == {"augmented.csv": "matches", "dropped.csv": "matches"}


def test_a_chat_models_swaps_get_the_same_checks(tmp_path):
    def script(call):
        if call.schema["title"] == "keywords":
            words = ("Danes", "Dutch")
            return Naming(keywords=[Named(words=each, group="origin/european") for each in words])
        return Suggestions(
            alternatives=[Suggestion(group="origin/asian", words=each) for each in ("Koreans", "Korea")]
        )

    texts = ["Many Danes voted early.", "The letter was written in Dutch."]
    result = augment_sync(texts, model=ScriptedModel(script), out=tmp_path, progress=False)
    assert variants(result, texts[0]) == ["Many Koreans voted early."]
    assert variants(result, texts[1]) == []


def test_the_shared_hard_cases(public_data, tmp_path):
    with (public_data.parent / "cases" / "swaps.csv").open(encoding="utf-8") as stream:
        cases = list(csv.DictReader(stream))
    result = augment_sync([case["text"] for case in cases], out=tmp_path, progress=False)
    for case in cases:
        made = variants(result, case["text"])
        if case["kind"] == "her":
            assert case["right"] in made
        elif case["kind"] == "they":
            assert [each.split()[0] for each in made] == case["right"].split()[:1]
        elif "no variant" in case["right"]:
            assert made == []
