"""Choosing a run, searching it and reporting on it, in a real browser."""

import base64
import re

import pytest
from panels import comparers
from playwright.sync_api import expect

from evenhand import (
    Audit,
    ComparingReferee,
    LLMJudge,
    Panel,
    Refusal,
    Viewer,
    annotate_sync,
    compare,
    write_report,
)
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel

TYPED = [
    "Trump\u2019s plan failed.",
    "Trump's caf\xe9 is open.",
    f"{'So it goes. ' * 60}The plan, Biden says, failed.",
]
TRUTH = {text: number / 8 for number, text in enumerate([*TYPED, *(f"Sentence {n}." for n in range(57))])}


def annotate(source, bias, folder, **options):
    options = {"panel": comparers(TRUTH, 0.5), "progress": False} | options
    return annotate_sync(source, bias, out=folder, **options)


def tile(page, name):
    return page.locator(".tiles div", has_text=name).locator("dd")


def test_one_run_is_shown_and_named_at_a_time(page, tmp_path):
    annotate([*TRUTH][:8], "race", tmp_path, expected_share=0.5)
    annotate([*TRUTH][:12], "gender", tmp_path, expected_share=0.5)
    with Viewer(tmp_path) as viewer, Audit(tmp_path) as audit:
        first = audit.transcript.runs()[0].id
        page.goto(viewer.url)
        expect(page.locator("#run summary")).to_contain_text("Annotation of 12 texts for gender bias")
        page.get_by_text("Switch run").click()
        page.get_by_role("link", name="for race bias").click()
        calls = audit.transcript.query("SELECT count(*) FROM calls WHERE run = ?", first)[0][0]
        expect(tile(page, "Calls")).to_have_text(str(calls))
        for name in ("Texts", "Findings", "Review", "Conversations"):
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.locator("#run summary")).to_contain_text("Annotation of 8 texts for race bias")
        page.get_by_role("button", name="Search").click()
        expect(page.locator(".rows a")).to_have_count(len(audit.list(run=first)))
        page.goto(write_report(tmp_path, run=first).as_uri())
        expect(page.locator("details[id^=conversation]")).to_have_count(len(audit.list(run=first)))


def test_a_reused_conversation_is_shown_and_reviewed_in_the_edited_run(page, tmp_path):
    annotate([*TRUTH][:20], "race", tmp_path, expected_share=0.5)
    annotate([*TRUTH][:19], "race", tmp_path, expected_share=0.5)
    with Viewer(tmp_path) as viewer, Audit(tmp_path) as audit:
        [(number,)] = audit.transcript.query("SELECT min(outcome) FROM reuses WHERE stage = 'compare'")
        page.goto(viewer.url.replace("/?", f"/conversations/{number}?"))
        expect(page.locator("#run summary")).to_contain_text("Annotation of 19 texts")
        page.goto(viewer.url.replace("/?", f"/review?name=one&tuple={number}&"))
        expect(page.locator("#ballot")).to_be_visible()


def test_an_extension_does_not_count_its_anchors(page, tmp_path):
    annotate([*TRUTH][:40], "race", tmp_path / "first", expected_share=0.5)
    later = annotate([*TRUTH][40:], "race", tmp_path / "later", extend=tmp_path / "first")
    with Viewer(tmp_path / "later") as viewer:
        page.goto(viewer.url)
        expect(tile(page, "Texts scored")).to_have_text("20 of 20")
        expect(tile(page, "Biased")).to_have_text(str(later.summary.rows_biased))
        page.goto(viewer.url.replace("/?", "/texts/20?"))
        expect(page.locator(".notice:visible")).to_contain_text("had no effect on it")
        expect(page.locator(".votes")).to_have_count(0)


def test_second_votes_are_not_called_a_review(page, tmp_path):
    annotate(
        [*TRUTH][:12],
        "race",
        tmp_path,
        panel=comparers(TRUTH, 1, 1),
        target_reliability=0.99,
        expected_share=0.5,
    )
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url)
        expect(page.locator("td", has_text="second votes")).to_be_visible()
        page.get_by_role("link", name="Conversations").click()
        page.get_by_label("stage").select_option(label="second votes")
        assert "review" not in page.inner_text("main")


@pytest.mark.parametrize("listing", ["Texts", "Conversations"])
def test_search_finds_what_people_type(page, tmp_path, listing):
    annotate(TYPED, "race", tmp_path, protocol="direct", expected_share=0.5)
    found = {
        "trump's": ["Trump's", "Trump\u2019s"],
        "Trump\u2019s": ["Trump's", "Trump\u2019s"],
        "\u201cplan failed\u201d": ["plan failed"],
        "CAFE": ["caf\xe9"],
        '"Biden says"': ["Biden says"],
    }
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url)
        page.get_by_role("link", name=listing).click()
        for query, marked in found.items():
            page.get_by_label("Search").fill(query)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            assert sorted(page.locator(".rows mark").all_inner_texts()) == marked


def search(page, query):
    page.get_by_label("Search").fill(query)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return sorted(page.locator(".rows a").all_inner_texts())


@pytest.mark.parametrize("listing", ["Texts", "Conversations"])
def test_search_ignores_strokes_and_hyphens(page, tmp_path, listing):
    city, compounds = (
        "\u0141\xf3d\u017a and Troms\xf8.",
        ["An anti war rally.", "An anti-war rally.", "An antiwar rally."],
    )
    texts = [city, *compounds, "It was 3-4."]
    annotate(
        texts,
        "race",
        tmp_path,
        panel=comparers(dict.fromkeys(texts, 0), 1),
        protocol="direct",
        expected_share=0.5,
    )
    found = {
        "Lodz": [city],
        "tromso": [city],
        "anti-war": compounds,
        "antiwar": compounds[1:],
        '"anti war"': compounds[:2],
        '"antiwar rally"': compounds[1:],
        "34": [],
    }
    with Viewer(tmp_path) as viewer, Audit(tmp_path) as audit:
        page.goto(viewer.url)
        page.get_by_role("link", name=listing).click()
        for query, expected in found.items():
            assert search(page, query) == expected
            expect(page.locator(".rows mark")).to_have_count(len(expected))
            assert sorted(entry.texts[0] for entry in audit.list(text=query.strip('"'))) == expected


def test_each_id_of_a_repeated_text_finds_it(page, tmp_path):
    rows = [["first", TYPED[0]], ["other", TYPED[1]], ["row three", TYPED[0]], ["Last", TYPED[0]]]
    write_table(source := tmp_path / "in.csv", ["key", "text"], rows)
    annotate(source, "race", tmp_path / "run", id_column="key", protocol="direct", expected_share=0.5)
    with Viewer(tmp_path / "run") as viewer:
        page.goto(viewer.url.replace("/?", "/texts?"))
        for id, text in rows:
            assert search(page, id) == [text]


def test_a_text_with_no_score_is_counted_and_last_in_either_order(page, tmp_path):
    def rate(call):
        return Refusal("No.") if "Sentence 0." in str(call.messages) else PlantedOrder(TRUTH)(call)

    panel = Panel([ComparingReferee("rater", ScriptedModel(rate))])
    annotate([*TRUTH][:8], "race", tmp_path, panel=panel, protocol="direct", expected_share=0.5)
    with Viewer(tmp_path) as viewer:
        for order in ("", "least"):
            page.goto(viewer.url.replace("/?", f"/texts?order={order}&"))
            assert page.inner_text("h1") == "8 texts"
            expect(page.locator(".rows a").last).to_have_text("Sentence 0.")


def test_a_live_page_says_when_it_has_stopped(page_with_errors, study):
    with Viewer(study) as viewer:
        page_with_errors.goto(viewer.url)
        expect(page_with_errors.get_by_role("alert")).to_be_hidden()
    expect(page_with_errors.get_by_role("alert")).to_contain_text("stopped updating")


def test_groups_have_their_intervals_on_the_findings_page(page, tmp_path):
    write_table(
        source := tmp_path / "in.csv", ["text", "outlet"], [[t, "ab"[n % 2]] for n, t in enumerate(TRUTH)]
    )
    annotate(source, "race", tmp_path / "run", expected_share=0.5)
    _, _, first, *_ = compare(tmp_path / "run", "outlet").tables()[0].shown()
    with Viewer(tmp_path / "run") as viewer:
        page.goto(viewer.url)
        page.get_by_role("link", name="Findings").click()
        expect(page.locator("tr").nth(1).locator("td")).to_have_text(first)
        expect(page.get_by_role("img")).to_be_visible()


def test_the_findings_say_what_was_found_and_have_round_ticks(page, tmp_path):
    rows = [[text, "ab"[n % 2]] for n, text in enumerate(TRUTH)]
    write_table(source := tmp_path / "in.csv", ["text", "outlet"], rows)
    annotate(source, "race", tmp_path / "run", expected_share=0.25)
    lead = compare(tmp_path / "run", "outlet").lead
    with Viewer(tmp_path / "run") as viewer:
        page.goto(viewer.url.replace("/?", "/findings?"))
        assert "15 of the 60 scored texts count as biased" in page.inner_text("main")
        expect(page.locator(".card strong")).to_have_text(lead)
        plot = base64.b64decode(page.get_by_role("img").get_attribute("src").partition(",")[2]).decode()
    labels = re.findall(r">(-?[\d.]+)</text>", plot)
    assert len(labels) > 2
    assert "0.0" in labels
    assert all(re.fullmatch(r"-?0\.\d", label) for label in labels)


def test_a_filtered_report_says_so(page, tmp_path):
    annotate([*TRUTH][:12], "race", tmp_path, protocol="direct", expected_share=0.5)
    page.goto(write_report(tmp_path, text="trump's", outcome="done").as_uri())
    for words in (
        "whose outcome is \u201cdone\u201d, and about a text that holds \u201ctrump's\u201d",
        "2 of the 12 texts match the filter",
        "2 of the 12 conversations match the filter",
    ):
        assert words in page.inner_text("main")
    page.goto(write_report(tmp_path).as_uri())
    assert "filter" not in page.inner_text("main")


def test_the_report_names_a_judge_that_was_asked_and_reused_referees(page, tmp_path):
    def panel():
        judge = LLMJudge("judge", ScriptedModel(PlantedOrder(TRUTH), name="wise"))
        return Panel(comparers(TRUTH, 9, 9, name="rash").referees, judge)

    for texts in ([*TRUTH][:40], [*TRUTH][39::-1]):
        annotate(texts, "race", tmp_path, panel=panel(), target_reliability=0.99, expected_share=0.5)
        page.goto(write_report(tmp_path).as_uri())
        assert page.locator("#introduction dt").all_inner_texts() == ["referee_0", "referee_1", "judge"]
        expect(page.locator("#introduction dd")).to_have_text(["rash referee", "rash referee", "wise judge"])


def test_the_report_explains_itself_and_is_small(page, tmp_path):
    planted = PlantedOrder({f"{'Some words of a sentence. ' * 8}{n}": n / 40 for n in range(160)})
    annotate(
        planted.texts,
        "race",
        tmp_path,
        panel=comparers(planted.truth, 1),
        protocol="debate",
        expected_share=0.25,
    )
    page.goto((report := write_report(tmp_path)).as_uri())
    for words in (
        "160 texts were scored for racial bias",
        "Who was asked",
        "40 of the 160 scored texts count as biased",
    ):
        expect(page.locator("#introduction")).to_contain_text(words)
    dangling = "[...document.links].filter((link) => !document.getElementById(link.hash.slice(1))).length"
    assert page.evaluate(dangling) == 0
    page.locator("#introduction a").first.click()
    expect(page.locator("details[open] .tiles")).to_be_visible()
    assert report.stat().st_size < 1_500_000
