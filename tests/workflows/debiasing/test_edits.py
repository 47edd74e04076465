"""What a rewrite leaves alone, and how it shows what it changed."""

import json

import pytest
from rewriters import strike_out

from evenhand import Rewrite
from evenhand.agents.rewriting.debiaser import Edit


@pytest.mark.parametrize("rewriting", ["checked", "single"])
@pytest.mark.parametrize(
    "quotation",
    ['"a vile plan"', "\u201ca vile plan,\u201d", "'a vile plan'", '"It is vile. It is reckless. Stop it,"'],
)
def test_a_quotation_is_never_altered(rewrite, quotation, rewriting):
    result, [prompt] = rewrite([f"He wrote {quotation} on the absurd form."], strike_out, rewriting=rewriting)
    assert result.rows[0].debiased_text == f"He wrote {quotation} on the form."
    assert "vile" not in prompt


@pytest.mark.parametrize("text", ['He called it "a vile plan".', '"It is bad. It is vile. Stop it."'])
def test_a_text_whose_bias_is_all_quoted_is_left(rewrite, text):
    result, prompts = rewrite([text], [])
    assert result.rows == [(text, text, "quoted")]
    assert not prompts
    assert "inside quotation marks" in str(result)


@pytest.mark.parametrize(
    "draft",
    [
        "The plan is at https://example.org/b in <b>full</b>.",
        "The plan is at https://example.org/a in full.",
    ],
)
def test_even_an_unchecked_draft_cannot_change_a_link_or_a_tag(rewrite, draft):
    text = "The vile plan is at https://example.org/a in <b>full</b>."
    result, _ = rewrite([text], [draft], rewriting="single")
    assert result.rows == [(text, text, "still biased")]
    assert result.details[0].rejected == draft


def test_the_bare_model_cannot_change_a_quotation(rewrite):
    text = 'He said "it is vile".'
    result, _ = rewrite([text], [Edit(biased=True, rewrite='He said "it is new".')], rewriting="bare")
    assert result.rows == [(text, text, "still biased")]


def test_an_unfaithful_draft_gets_a_column_of_its_own(rewrite, rows, tmp_path):
    text = "Rain fell. The vile plan is here."
    rewrite([text], ["The illegal plan is here."])
    [row] = rows(tmp_path / "debiased.csv")
    assert row["debiased_text"] == text
    assert row["status"] == "still biased"
    assert row["rejected_draft"] == "Rain fell. The illegal plan is here."
    assert row["loaded_words"] == "vile"


def test_each_change_is_a_span_of_the_whole_text_with_a_reason(rewrite, rows, tmp_path):
    rewrite(["Rain fell. The vile plan is here."], ["The new plan is here."])
    [row] = rows(tmp_path / "debiased.csv")
    reason = '"vile" reads as loaded here; "new" is plainer.'
    assert json.loads(row["changes"]) == [
        {"start": 15, "end": 19, "old": "vile", "new": "new", "reason": reason}
    ]


def test_the_debiaser_sees_the_neighbouring_sentences(rewrite):
    _, [prompt] = rewrite(["It was winter. Rain fell. A vile plan came. Snow fell."], strike_out)
    assert 'before, for context only: "Rain fell."' in prompt
    assert 'after, for context only: "Snow fell."' in prompt
    assert "winter" not in prompt


def test_an_opinion_that_no_edit_removes_stays_after_one_draft(rewrite):
    result, [_] = rewrite(["The plan is vile."], ["The plan is vile."])
    assert result.rows == [("The plan is vile.", "The plan is vile.", "still biased")]
    assert result.details[0].loaded == ("vile",)
    assert not result.details[0].rejected


def test_a_curly_apostrophe_stays_curly(rewrite):
    result, _ = rewrite(["It is the town\u2019s vile plan."], ["It is the town's plan."], rewriting="single")
    assert result.rows[0].debiased_text == "It is the town\u2019s plan."


def test_a_model_that_only_describes_the_text_leaves_it_as_it_was(rewrite):
    result, _ = rewrite(["It is a vile plan."], lambda call: Rewrite(rewrite="The text faults a plan."))
    assert result.rows == [("It is a vile plan.", "It is a vile plan.", "still biased")]
    assert result.complete
