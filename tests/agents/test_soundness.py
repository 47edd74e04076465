"""Splitting a draft into edits, and the checks that need no model."""

import pytest

from evenhand import Change
from evenhand.agents.rewriting.edits import apply_edits, split_edits
from evenhand.agents.rewriting.grammar import structure_faults
from evenhand.agents.rewriting.speakers import negation_faults, speaker_faults
from evenhand.explainers.syntax import Parse, Token


@pytest.mark.parametrize(
    ("text", "draft", "olds"),
    [
        ("They rammed a bill past the thugs.", "They moved a bill past the men.", ["rammed", "thugs"]),
        ("They rammed the bill through today.", "They passed the bill today.", ["rammed the bill through"]),
        ("The mob there runs it.", "The people there run it.", ["mob there runs"]),
        ("Today the old men of the town met.", "The old men of the town met today.", None),
    ],
)
def test_edits_that_depend_on_each_other_are_one(text, draft, olds):
    edits = split_edits(text, draft)
    assert [edit.old for edit in edits] == (olds or [text[:-1]])
    assert apply_edits(text, edits) == draft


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
