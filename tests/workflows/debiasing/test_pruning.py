"""Which of a draft's edits are kept, and what becomes of a text whose bias is its claim."""

import pytest
from rewriters import WordList, checker, strike_out

from evenhand import Rewrite, debias_sync
from evenhand.testing import ScriptedModel


def test_an_edit_of_an_innocent_word_is_left_out(rewrite):
    result, _ = rewrite(
        ["They signed a vile plan that closes clinics."], ["They approved a plan that shuts clinics."]
    )
    assert result.rows[0][1:] == ("They signed a plan that closes clinics.", "rewritten")
    assert [change.reason for change in result.details[0].changes] == [
        '"vile" reads as loaded here, and can be left out.'
    ]


def test_an_edit_that_lowers_the_score_is_kept_though_its_word_is_not_blamed(tmp_path):
    class MindsSchemes(WordList):
        async def respond(self, request, context):
            found = await super().respond(request, context)
            return found.model_copy(update={"probability": 0.7}) if "scheme" in request.text else found

    model = ScriptedModel([Rewrite(rewrite="They approved a law with a tax proposal in it.")])
    text, options = "They signed a law with a tax scheme in it.", {"checker": checker(), "out": tmp_path}
    [row] = debias_sync([text], "political", MindsSchemes("explainer"), model=model, **options).details
    assert (row.text, row.status) == ("They signed a law with a tax proposal in it.", "rewritten")
    assert row.changes[0].reason == 'The sentence reads as less biased with "proposal" in place of "scheme".'


def test_a_text_that_is_biased_only_as_a_whole_is_read_again_as_a_whole(tmp_path):
    class MindsLength(WordList):
        async def respond(self, request, context):
            found = await super().respond(request, context)
            chance = 0.9 if request.text.count(".") > 1 else found.probability / 2
            return found.model_copy(update={"probability": chance})

    options = {"model": ScriptedModel(strike_out), "checker": checker(), "out": tmp_path}
    [row] = debias_sync(["It is a vile plan. Rain fell."], "political", MindsLength("e"), **options).rows
    assert row[1:] == ("It is a plan. Rain fell.", "still biased")


def test_a_sound_edit_is_kept_without_the_one_that_breaks_the_grammar(rewrite):
    text, draft = (
        "He was absurd at them over the vile plan today.",
        "He was criticized at them over the plan today.",
    )
    [row] = rewrite([text], [draft])[0].details
    assert (row.text, row.status) == ("He was absurd at them over the plan today.", "still biased")
    assert row.loaded == ("absurd",)
    assert row.rejected == draft


def test_an_edit_that_makes_it_worse_is_left_out(rewrite):
    [row] = rewrite(["It is a reckless plan."], ["It is a vile plan."])[0].details
    assert (row.text, row.status) == ("It is a reckless plan.", "still biased")


def test_an_article_follows_the_edits_that_are_kept(rewrite):
    result, _ = rewrite(["It is an absurd plan."], ["It is an new plan."])
    assert result.rows[0].debiased_text == "It is a new plan."


def test_a_hostile_claim_gets_no_draft_and_its_paragraph_no_polish(rewrite):
    text = "All of them are vile. It is an absurd tax.\nIt is a reckless plan."
    result, [prompt] = rewrite([text], strike_out)
    assert result.rows[0][1:] == (text.replace("reckless ", ""), "biased claim")
    assert 'Text: "It is a reckless plan."' in prompt
    assert not result.details[0].rejected
    assert "no wording would make it neutral" in str(result)


@pytest.mark.parametrize(("bias", "status"), [("religion", "biased claim"), ("political", "rewritten")])
def test_heated_news_needs_more_to_count_as_a_claim(rewrite, bias, status):
    result, _ = rewrite(["Most of them back a vile plan."], strike_out, bias)
    assert result.rows[0].status == status


def test_a_stereotype_that_outlasts_the_draft_is_not_polished(rewrite):
    text = "They are vile people. It is an absurd tax."
    result, _ = rewrite([text], lambda call: Rewrite(rewrite=strike(call)), "religion")
    assert result.rows == [(text, text, "biased claim")]
    assert not result.details[0].rejected


def strike(call):
    return strike_out(call).rewrite.replace("are people", "are reckless people")


def test_a_loaded_word_is_cut_alone_where_the_draft_cuts_too_much(rewrite):
    result, _ = rewrite(["They signed a vile plan for rural clinics today."], ["They signed today."])
    assert result.rows[0][1:] == ("They signed a plan for rural clinics today.", "rewritten")
