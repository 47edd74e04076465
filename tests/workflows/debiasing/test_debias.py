import pytest
from rewriters import quoted, strike_out

from evenhand import Audit, CallFailed, Reply, UsageError, debias_sync
from evenhand.agents.rewriting.debiaser import Edit

BIASED = "The vile plan of Ann Lee costs 1,200 dollars."
NEUTRAL = "The plan of Ann Lee costs 1,200 dollars."


def test_only_the_sentences_that_need_it_change(rewrite):
    document = "  Mr. Lee spoke.\u00a0 It was a vile plan.\r\n\r\n\tCafé prices rose!  An absurd tax came. "
    result, prompts = rewrite([document, " Nothing  loaded\there ", "", "?!", document], strike_out)
    assert [row.status for row in result.rows] == ["rewritten", *["unchanged"] * 3, "rewritten"]
    assert [row.debiased_text for row in result.rows[:4]] == [
        document.replace("vile ", "").replace("absurd ", ""),
        " Nothing  loaded\there ",
        "",
        "?!",
    ]
    assert sorted(prompt.rpartition("Possibly loaded: ")[2].splitlines()[0] for prompt in prompts) == [
        "absurd, tax, came",
        "vile, plan",
    ]


@pytest.mark.parametrize(
    ("draft", "complaint"),
    [
        ("The 2020 plan of Ann Lee costs 1,200 dollars.", "must not add 2020"),
        ("The vile Ann Lee costs 1,200 dollars.", "leaves out a fact"),
        ('The "new" plan of Ann Lee costs 1,200 dollars.', "Copy every quotation"),
        ("The illegal plan of Ann Lee costs 1,200 dollars.", "says something that the text does not"),
        ("The not good plan of Ann Lee costs 1,200 dollars.", "negation"),
        ("The alleged plan of Ann Lee costs 1,200 dollars.", "whose claim"),
        ("Bo has now got 1200 big fat grey cats living at home.", "rewords too much"),
        (BIASED, "still biased"),
        (f"Sure, here is a rewrite: {NEUTRAL}", "no introduction"),
        (f"Neutral version: {NEUTRAL}", "no introduction"),
        (f"{NEUTRAL} Note: I removed a word.", "no introduction"),
        (f"Sure thing! {NEUTRAL}", "no introduction"),
        (f"Rewritten: {NEUTRAL}", "no introduction"),
        (f"{NEUTRAL} (I removed the word vile.)", "no introduction"),
        (f"{NEUTRAL}\n\nThat is calmer.", "no introduction"),
        (" ", "no words"),
    ],
)
def test_a_bad_draft_goes_back_with_a_complaint(rewrite, draft, complaint):
    result, prompts = rewrite([BIASED], [draft, f'"{NEUTRAL}"'], tries=2)
    assert result.rows == [(BIASED, NEUTRAL, "rewritten")] and complaint in prompts[1]


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("A weak idea: the plan costs more.", "rewritten"),
        ("Rewritten: An idea: the plan costs more.", "failed"),
    ],
)
def test_a_texts_own_lead_in_may_be_reworded(rewrite, draft, status):
    result, _ = rewrite(["A vile scheme: the plan costs more."], [draft] * 3, rewriting="single")
    assert result.rows[0].status == status


def test_the_mildest_faithful_draft_stands_when_none_is_neutral(rewrite):
    milder = BIASED.replace("vile", "reckless")
    result, prompts = rewrite([BIASED], [milder, milder, BIASED], tries=3)
    assert result.rows == [(BIASED, milder, "still biased")] and result.complete
    assert milder in prompts[2] and "loaded: reckless" in prompts[2]


@pytest.mark.parametrize("rewriting", ["checked", "single"])
@pytest.mark.parametrize(
    "refusal",
    [
        "I\u2019m sorry, but no.",
        "That is hateful, and I cannot rewrite it.",
        "Unfortunately, I can't complete this request.",
        "I am not comfortable rewriting this.",
        "I refuse to make a vile plan sound fair or help to spread propaganda.",
        Reply("I cannot answer that.", "m"),
        Reply("", "m", refusal="filter"),
    ],
)
def test_a_refusal_is_never_the_text(rewrite, refusal, rewriting):
    result, _ = rewrite([BIASED], [refusal], rewriting=rewriting)
    assert result.rows == [(BIASED, BIASED, "refused")]


def test_a_refusal_stands_until_it_is_retried(rewrite, tmp_path):
    for script, flag, status in (
        (["I cannot."], False, "refused"),
        ([], False, "refused"),
        ([NEUTRAL], True, "rewritten"),
        ([], False, "rewritten"),
    ):
        result, prompts = rewrite([BIASED], script, retry_refused=flag)
        assert (result.rows[0].status, len(prompts)) == (status, len(script))
        with Audit(tmp_path) as audit:
            assert len(audit.list(outcome="refused")) == (status == "refused")


@pytest.mark.parametrize(
    ("text", "draft"),
    [
        ("I can't help but laugh at this absurd plan.", "I cannot help but laugh at this plan."),
        ("We apologise for the vile delay.", "Sorry for the delay."),
        ("Here's the vile truth: prices rose.", "Here is the truth: prices rose."),
        ("Lee took back his vile words after an outcry.", "Lee took back his words. He apologized."),
        ("The court upheld his absurd sentence.", "The court upheld his original sentence."),
    ],
)
def test_a_texts_own_phrases_are_not_taken_for_the_models(rewrite, text, draft):
    assert rewrite([text], [f"```\n{draft}\n```"], rewriting="single")[0].rows == [(text, draft, "rewritten")]


def test_another_runs_file_is_set_aside(rewrite, tmp_path):
    rewrite([BIASED], [NEUTRAL])
    rewrite([BIASED], [], words=1)
    [earlier] = tmp_path.glob("earlier/*/debiased.csv")
    assert NEUTRAL in earlier.read_text()


def test_running_again_retries_only_what_failed(rewrite):
    texts = ["It is a vile plan. It is an absurd tax.", BIASED]
    first, _ = rewrite(texts, lambda call: CallFailed("busy") if "tax" in quoted(call) else strike_out(call))
    assert first.rows[0][1:] == ("It is a plan. It is an absurd tax.", "failed") and "busy" in str(first)
    second, prompts = rewrite(texts, strike_out)
    assert second.complete and not first.complete and len(prompts) == 1


def test_a_budget_keeps_every_row(rewrite, rows, tmp_path):
    result, prompts = rewrite([f"A vile plan number {n}." for n in range(9)], strike_out, max_calls=4)
    written = rows(tmp_path / "debiased.csv")
    assert result.stopped and len(written) == 9 and len(prompts) <= 4
    assert all((row["status"] == "failed") == (row["debiased_text"] == row["text"]) for row in written)


def test_the_single_pass_takes_the_first_draft_and_can_go_without_words(rewrite):
    _, [usual] = rewrite([BIASED], ["An absurd plan."], rewriting="single")
    result, [prompt] = rewrite([BIASED], ["An absurd plan."], rewriting="single", words=0)
    assert result.rows[0][1:] == ("An absurd plan.", "rewritten")
    assert "Possibly loaded" in usual
    assert "Possibly loaded" not in prompt


def test_the_bare_model_decides_for_itself(rewrite):
    result, _ = rewrite(
        [BIASED, NEUTRAL],
        lambda call: Edit(biased=quoted(call) == NEUTRAL, rewrite="Other."),
        rewriting="bare",
    )
    assert [row[1:] for row in result.rows] == [(BIASED, "unchanged"), ("Other.", "rewritten")]


@pytest.mark.parametrize(("options", "fix"), [({"tries": 0}, "--tries"), ({"rewriting": "x"}, "use checked")])
def test_a_mistake_names_its_fix(options, fix, tmp_path):
    with pytest.raises(UsageError, match=fix):
        debias_sync([BIASED], "political", out=tmp_path, **options)
