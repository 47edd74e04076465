"""Splitting a draft into edits, and the checks that need no model."""

import pytest

from evenhand import Change
from evenhand.agents.rewriting.edits import apply_edits, split_edits
from evenhand.agents.rewriting.grammar import punctuation_faults, structure_faults
from evenhand.agents.rewriting.phrases import phrase_faults
from evenhand.agents.rewriting.qualifiers import qualifier_faults
from evenhand.agents.rewriting.speakers import negation_faults, speaker_faults
from evenhand.explainers.syntax import Parse, Token


@pytest.mark.parametrize(
    ("text", "draft", "olds"),
    [
        ("They rammed a bill past the thugs.", "They moved a bill past the men.", ["rammed", "thugs"]),
        ("They rammed the bill through today.", "They passed the bill today.", ["rammed the bill through"]),
        ("The mob there runs it.", "The people there run it.", ["mob there runs"]),
        ("He hates the left's tax agenda.", "He hates the left's stance on tax issues.", [" tax agenda"]),
        (
            "He called the new Ohio plan a sham.",
            "He described the new Ohio plan as a sham.",
            ["called the new Ohio plan"],
        ),
        ("They were played for chumps.", "They were taken for granted.", ["played for chumps"]),
        ("It has pork for cronies.", "It has several new perks for allies.", ["pork", "cronies"]),
        ("Today the old men of the town met.", "The old men of the town met today.", None),
    ],
)
def test_edits_that_depend_on_each_other_are_one(text, draft, olds):
    edits = split_edits(text, draft)
    assert [edit.old for edit in edits] == (olds or [text[:-1]])
    assert apply_edits(text, edits) == draft


@pytest.mark.parametrize(
    ("text", "draft", "is_small"),
    [
        ("It helps voiceless children.", "It helps rights of unborn children.", False),
        ("It helps anti-vaxxers.", "It helps vaccine opponents.", True),
    ],
)
def test_only_a_hyphenated_label_may_grow(text, draft, is_small):
    [edit] = split_edits(text, draft)
    assert edit.is_small is is_small


def test_a_paraphrase_is_no_small_edit():
    [edit] = split_edits("Greedy bosses sacked loyal local workers today.", "Jobs ended today.")
    assert not edit.is_small


@pytest.mark.parametrize(
    ("after", "faults"),
    [
        ("Lee didn't back the plan, and Roe did attack it.", 0),
        ("Lee did back the plan, and Roe did attack it.", 1),
        ("Lee did back the plan, and Roe did not attack it.", 1),
        ("Lee did not back the plan, and Roe did attack it, the author says.", 1),
    ],
)
def test_a_negation_or_a_source_cannot_come_go_or_move(after, faults):
    change = Change(before="Lee did not back the vile plan, and Roe did attack it.", after=after)
    assert len([*negation_faults(change)]) == faults


def parsed(marked):
    """A text and its parse, from words such as `Lee/NNP/nsubj/1`, where 1 is the head's place."""
    words = [word.split("/") for word in marked.split()]
    starts = [sum(len(word[0]) + 1 for word in words[:at]) for at in range(len(words))]
    tokens = [
        Token(text=text, start=start, tag=tag, role=role, head=starts[int(head)], entity="")
        for (text, tag, role, head), start in zip(words, starts, strict=True)
    ]
    return " ".join(word[0] for word in words), Parse(tokens=tokens)


def faults_by(check, before, after):
    (old, old_parse), (new, new_parse) = parsed(before), parsed(after)
    return [*check(Change(before=old, after=new), old_parse, new_parse)]


WHINED = "Lee/NNP/nsubj/1 whined/VBD/ROOT/1 it/PRP/nsubj/3 failed/VBD/ccomp/1"
SAID = WHINED.replace("whined", "said")
UNSOURCED = "Lee/NNP/nsubj/1 blundered/VBD/ROOT/1 it/PRP/nsubj/3 failed/VBD/conj/1"


@pytest.mark.parametrize(
    ("before", "after", "faults"), [(WHINED, SAID, 0), (UNSOURCED, SAID, 1), (SAID, UNSOURCED, 1)]
)
def test_a_verb_of_speech_may_change_but_not_come_or_go(before, after, faults):
    assert len(faults_by(speaker_faults, before, after)) == faults


@pytest.mark.parametrize(
    ("after", "faults"),
    [
        ("crowd/NN/nsubj/1 runs/VBZ/ROOT/1", 0),
        ("people/NNS/nsubj/1 runs/VBZ/ROOT/1", 1),
        ("crowd/NN/ROOT/0 running/VBG/acl/0", 1),
        ("crowd/NN/nsubj/1 runs/VBZ/ROOT/1 runs/VBZ/dep/1", 1),
    ],
)
def test_a_sentence_keeps_a_verb_that_agrees(after, faults):
    assert len(faults_by(structure_faults, "mob/NN/nsubj/1 runs/VBZ/ROOT/1", after)) == faults


@pytest.mark.parametrize(
    ("before", "after", "faults"),
    [
        ("He falsely said it.", "He said it.", 1),
        ("He spread lies.", "He spread claims.", 1),
        ("He made bogus claims.", "He made false claims.", 0),
        ("He said it.", "He wrongly said it.", 1),
        ("It obviously works.", "It seems to work.", 1),
        ("It is probably dead.", "It is dead.", 1),
        ("It obviously works.", "It works.", 0),
        ("He tried to gut it.", "He weakened it.", 1),
        ("Sales plummeted.", "Sales moved.", 1),
        ("Sales plummeted.", "Sales fell.", 0),
        ("Rents soared.", "Rents fell.", 1),
        ("It dragged down sales.", "It affected sales.", 1),
        ("He used every trick.", "He used various trick.", 1),
        ("It hurt millions.", "It hurt many.", 1),
    ],
)
def test_an_edit_keeps_truth_certainty_direction_and_amount(before, after, faults):
    assert len([*qualifier_faults(Change(before=before, after=after))]) == faults


@pytest.mark.parametrize(
    ("after", "faults"),
    [
        ("The plan \u2014 a new one \u2014 failed.", 0),
        ("The plan, a vile, new one \u2014 failed.", 1),
        ("The plan \u2014 a vile, new one failed.", 1),
        ("The plan \u2014 a vile, new one \u2014 failed, and", 1),
    ],
)
def test_only_a_comma_may_go(after, faults):
    change = Change(before="The plan \u2014 a vile, new one \u2014 failed.", after=after)
    assert len([*punctuation_faults(change)]) == faults


@pytest.mark.parametrize(
    ("verb", "rest", "faults"),
    [
        ("faults/VBZ", "thugs/NNS/dobj/1 and/CC/cc/2 spies/NNS/conj/2", 0),
        ("criticism/NN", "thugs/NNS/dobj/1 and/CC/cc/2 spies/NNS/conj/2", 1),
        ("faulting/VBG", "thugs/NNS/dobj/1 and/CC/cc/2 spies/NNS/conj/2", 1),
        ("slams/VBZ", "men/NNS/dobj/1 and/CC/cc/2 spies/NNS/conj/2", 0),
        ("slams/VBZ", "people/NNS/dobj/1", 1),
    ],
)
def test_an_edit_puts_like_for_like(verb, rest, faults):
    before = "Lee/NNP/nsubj/1 slams/VBZ/ROOT/1 thugs/NNS/dobj/1 and/CC/cc/2 spies/NNS/conj/2"
    assert len(faults_by(phrase_faults, before, f"Lee/NNP/nsubj/1 {verb}/ROOT/1 {rest}")) == faults


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It/PRP/nsubj/1 is/VBZ/ROOT/1 vile/JJ/acomp/1", "It/PRP/nsubj/1 is/VBZ/ROOT/1"),
        (
            "a/DT/det/3 very/RB/advmod/2 vile/JJ/amod/3 plan/NN/ROOT/3",
            "a/DT/det/2 very/RB/amod/2 plan/NN/ROOT/2",
        ),
    ],
)
def test_an_adjective_that_the_sentence_needs_cannot_be_cut(before, after):
    assert len(faults_by(phrase_faults, before, after)) == 1


def test_an_edit_cannot_lose_its_second_verb():
    rest = "men/NNS/dobj/{0} from/IN/prep/{0} polls/NNS/pobj/{1}"
    before = "rig/VB/ROOT/0 votes/NNS/dobj/0 by/IN/prep/0 keeping/VBG/pcomp/2 " + rest.format(3, 5)
    after = "restrict/VB/ROOT/0 access/NN/dobj/0 for/IN/prep/1 " + rest.format(2, 4)
    [complaint] = faults_by(phrase_faults, before, after)
    assert "drops a verb" in complaint
