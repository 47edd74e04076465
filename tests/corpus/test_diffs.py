import pytest

from evenhand.corpus.diffs import replacements, word_diff
from evenhand.corpus.sentences import splice


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Vile plans, alas, fail.", "Plans fail."),
        ("It fails.", "The author argues that it fails!"),
        (" A  far-right\tplan \n", "A right-wing plan"),
        ("", "New."),
    ],
)
def test_the_replacements_make_the_rewrite(before, after):
    assert splice(before, replacements(before, after)) == after


def test_a_word_is_replaced_whole():
    assert list(word_diff("A far-right plan.", "A right-wing plan.")) == [
        ("A ", ""),
        ("far-right", "del"),
        ("right-wing", "ins"),
        (" plan.", ""),
    ]
