import pytest

from evenhand import LocalModel, Rewrite
from evenhand.agents.articles import fit_articles
from evenhand.agents.rewriting.drafts import attributed, bounded, describes_text
from evenhand.models.local.jobs import grammar_for


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The plan is wrong.", "The plan is wrong, the author says."),
        ("Is the plan wrong?", None),
        ("The plan is wrong, Lee said.", None),
        ('They call it "wrong."', None),
        ("It is wrong for the U.S.", None),
    ],
)
def test_only_a_statement_with_no_source_is_attributed(sentence, expected):
    assert attributed(sentence) == expected


def test_an_article_is_corrected_only_before_a_new_word():
    text = "An utterly vile cut, an historic one, and a rotten end."
    assert (
        fit_articles(text, "It is an cut, an historic one, and a early end.")
        == "It is a cut, an historic one, and an early end."
    )


def test_a_draft_may_speak_of_a_text_only_if_its_source_does():
    assert describes_text("Taxes are theft.", "The text says that taxes are unjust.")
    assert not describes_text("The bill's vile text is long.", "The text of the bill is long.")


@pytest.mark.parametrize("repeats", [1, 5, 40])
def test_a_local_model_can_be_held_to_an_opening_of_any_length(repeats):
    opening = 'On May 1 (at 9.30) #R&D\u2019s "caf\u00e9" ~ cost $5 + [tax]\t\n - a <b>\\ ' * repeats
    schema = bounded(Rewrite.model_json_schema(), f"{opening} vile.", LocalModel("any/model"), opening)
    assert "On" in grammar_for(schema)
