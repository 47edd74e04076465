import pytest

from evenhand.corpus.quotations import (
    altered,
    hide_quotations,
    quotation_spans,
    restore_quotations,
    sentences_with_whole_quotations,
)

QUOTED = {
    'He said "no" and then "yes."': ['"no"', '"yes."'],
    "He said \u201cno, \u2018never\u2019 again\u201d twice.": ["\u201cno, \u2018never\u2019 again\u201d"],
    "She called it 'the people's plan' today.": ["'the people's plan'"],
    "The workers' plan isn't the bosses' plan.": [],
    "Rock 'n roll of the '90s isn't dead.": [],
    'He said, "It never ends.\n\nIt did end.': ['"It never ends.'],
    'It never ends," he said of "it".': ['It never ends,"', '"it"'],
    'A 12" pipe burst.': [],
    'A 12" pipe and a 14" pipe burst.': [],
    'See <a href="x.html">this</a>.': [],
    "Il a dit \u00ab non \u00bb hier.": ["\u00ab non \u00bb"],
    'he said " no " twice .': ['" no "'],
}


@pytest.mark.parametrize("text", QUOTED)
def test_quotations_are_found_as_people_type_them(text):
    assert [text[start:end] for start, end in quotation_spans(text)] == QUOTED[text]


@pytest.mark.parametrize("text", QUOTED)
def test_hidden_quotations_come_back_as_they_were(text):
    assert restore_quotations(text, hide_quotations(text)) == text


def test_a_full_stop_that_a_model_moves_inside_the_marks_is_kept():
    assert restore_quotations('He whined "no" again.', 'He said "QUOTE_1."') == 'He said "no".'


def test_sentences_that_a_quotation_runs_across_are_joined():
    text = "Rain fell. He said \u201cStop. Go home. Now.\u201d Snow fell."
    sentences = [text[start:end] for start, end in sentences_with_whole_quotations(text)]
    assert sentences == ["Rain fell.", "He said \u201cStop. Go home. Now.\u201d", "Snow fell."]


@pytest.mark.parametrize(
    "part", ["www.example.org/a", "@someone", "#topic", "<em>", "`code`", "&amp;", "{name}"]
)
def test_a_lost_link_or_piece_of_markup_is_an_alteration(part):
    assert altered(f"A vile {part} plan.", "A plan.") == [part]
    assert not altered(f"A vile {part} plan.", f"A {part} plan.")
