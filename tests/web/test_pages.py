"""Every page, in a real browser."""

import sqlite3
from contextlib import closing

import pytest
from panels import comparers
from playwright.sync_api import expect
from studies import MARKUP, TEXTS

from evenhand import Audit, Viewer, annotate_sync, write_report
from evenhand.testing import PlantedOrder


def assert_inert(page):
    assert page.evaluate("window.hacked") is None
    assert page.locator("main script, main img, main i, main [onmouseover], main [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [1200, 375])
def test_from_a_score_to_the_conversation_behind_it(page, viewer, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(viewer.url)
    expect(page.locator(".histogram rect")).to_have_count(20)
    expect(page.locator(".histogram")).to_contain_text("cut +")
    expect(page.locator("tr", has_text="lowest")).to_contain_text("cy")
    assert_inert(page)

    page.get_by_role("link", name="Texts").click()
    expect(page.locator(".rows")).to_contain_text(MARKUP[1])
    expect(page.locator(".rows")).to_contain_text("\\u202edesrever")
    assert_inert(page)
    page.keyboard.press("/")
    page.keyboard.type("<SCRIPT>\n")
    expect(page.locator("h1")).to_have_text("1 text")

    page.locator(".rows a").click()
    expect(page.locator("blockquote")).to_have_text(MARKUP[0])
    expect(page.locator(".heat mark")).to_have_text("vile")
    expect(page.locator(".diff del")).to_have_text("vile")
    expect(page.locator(".tuple")).to_have_count(8)
    expect(page.locator(".votes").first).to_contain_text("<b onmouseover")
    assert_inert(page)

    page.locator(".tuple h2 a").first.click()
    page.locator(".call summary").first.click()
    expect(page.get_by_text("You are a referee").first).to_be_visible()
    assert_inert(page)


def test_retries_and_failures_are_visible(page, viewer):
    for query, said in (("too long", ["Attempt 2", "<h1>Too long</h1>"]), ("503", ["Try 1 failed"])):
        page.goto(viewer.url)
        page.get_by_role("link", name="Conversations").click()
        page.get_by_label("Search").fill(query)
        page.get_by_label("stage").select_option("compare")
        page.get_by_role("button").click()
        page.locator(".rows a", has_text=query).first.click()
        for words in said:
            expect(page.get_by_text(words).first).to_be_visible()


def test_a_review_by_keyboard_is_appended_and_rescored(page, study, rows):
    before = {name: (study / name).read_bytes() for name in ("scores.csv", "transcript.sqlite")}
    with Viewer(study) as viewer, Audit(study) as audit:
        page.goto(viewer.url)
        page.get_by_role("link", name="Review").click()
        page.get_by_label("Your name").fill("<i>Reviewer")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Tuple 1 of 48")
        first = audit.show(page.locator("[name=tuple]").input_value())
        assert first.disagreement == audit.list(disagreement=True)[0].disagreement
        for keys, place in (
            ("a b Escape c d ? Enter", 2),
            ("ArrowLeft", 1),
            ("2 1 Enter", 2),
            ("ArrowRight", 3),
        ):
            for key in keys.split():
                page.keyboard.press(key)
            expect(page.locator("h1")).to_have_text(f"Tuple {place} of 48")
            page.wait_for_load_state()
            assert_inert(page)

    with closing(sqlite3.connect(study / "reviews.sqlite")) as db:
        votes = db.execute("SELECT reviewer, most, least FROM votes").fetchall()
        assert votes == [("<i>Reviewer", 2, 3), ("<i>Reviewer", 1, 0)]
        with pytest.raises(sqlite3.IntegrityError):
            db.execute("DELETE FROM votes")
    assert before == {name: (study / name).read_bytes() for name in before}
    least, most = (first.item["texts"][place] for place in first.result["order"][:2])
    ids = {text: f"<i>{number}" for number, text in enumerate(TEXTS)}
    old, new = (
        {row["id"]: float(row["bias_score"] or 0) for row in rows(study / name)}
        for name in ("scores.csv", "reviewed_scores.csv")
    )
    assert new[ids[most]] - new[ids[least]] > old[ids[most]] - old[ids[least]]


def test_the_overview_follows_a_run(page, tmp_path):
    planted = PlantedOrder.normal(20)
    options = {"panel": comparers(planted.truth, 0.5), "out": tmp_path, "expected_share": 0.5}
    annotate_sync(planted.texts, "race", max_calls=3, **options)
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url)
        expect(page.locator("main")).to_contain_text("3 of 40")
        annotate_sync(planted.texts, "race", **options)
        expect(page.locator("main")).to_contain_text("40 of 40", timeout=20_000)
        expect(page.locator(".tiles")).to_contain_text("20 of 20", timeout=20_000)


def test_the_report_is_one_file(page, study, tmp_path):
    page.goto(write_report(study, tmp_path / "report.html").as_uri())
    expect(page.locator("main")).to_contain_text("events are intact")
    page.locator("summary", has_text="A vile plan").first.click()
    expect(page.locator(".diff del")).to_be_visible()
    assert page.locator("a[href]:not([href^='#'])").count() == 0
    assert_inert(page)
