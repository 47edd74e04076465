"""Choosing a run, searching it and reporting on it, in a real browser."""

import pytest
from panels import comparers
from playwright.sync_api import expect

from evenhand import Audit, Viewer, annotate_sync, compare, write_report
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder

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
