from evenhand.agents.articles import fit_articles
from evenhand.agents.rewriting.drafts import describes_text


def test_an_article_is_corrected_only_before_a_new_word():
    text = "An utterly vile cut, an historic one, and a rotten end."
    assert (
        fit_articles(text, "It is an cut, an historic one, and a early end.")
        == "It is a cut, an historic one, and an early end."
    )


def test_a_draft_may_speak_of_a_text_only_if_its_source_does():
    assert describes_text("Taxes are theft.", "The text says that taxes are unjust.")
    assert not describes_text("The bill's vile text is long.", "The text of the bill is long.")
