import pytest

from evenhand import TextRewrite
from evenhand.evaluation.rewrite_metrics import measure_edits

TEXT = 'Vile thugs called it "vile" today.'


def test_marked_words_and_the_others_are_counted_outside_quotations():
    row = TextRewrite(TEXT, 'Some thugs called it "vile".', "rewritten")
    flagged, gone, kept, altered = measure_edits([row], {TEXT: {"vile", "thugs"}})
    assert flagged == 1
    assert gone.value == 1 / 2
    assert kept.value == pytest.approx(2 / 3)
    assert altered == 0


def test_a_flagged_text_that_stays_as_it_was_counts_against_the_method():
    _, gone, _, _ = measure_edits([TextRewrite(TEXT, TEXT, "still biased")], {TEXT: {"thugs"}})
    assert gone.value == 0


def test_an_altered_quotation_is_counted():
    *_, altered = measure_edits([TextRewrite(TEXT, 'Some called it "bad" today.', "rewritten")], {})
    assert altered == 1
