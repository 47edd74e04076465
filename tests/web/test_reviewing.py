"""Voting on tuples, in a real browser."""

import pytest
from panels import comparers
from playwright.sync_api import expect

from evenhand import Audit, Viewer, annotate_sync, write_report
from evenhand.testing import PlantedOrder
from evenhand.workflows.annotation.reviews import read_reviews

PLANTED = PlantedOrder.normal(8)


def annotate(folder, bias="race", **options):
    panel = comparers(PLANTED.truth, 1)
    return annotate_sync(
        PLANTED.texts, bias, panel=panel, out=folder, expected_share=0.5, progress=False, **options
    )


@pytest.fixture
def viewer(tmp_path):
    annotate(tmp_path, tuples_per_item=0.5)
    with Viewer(tmp_path) as viewer:
        yield viewer


def start(page, viewer, name="Ada"):
    page.goto(viewer.url)
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    page.wait_for_selector("#ballot")


def vote(page, most="A", least="B"):
    page.get_by_label(f"most {most}").check()
    page.get_by_label(f"least {least}").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Vote").click()


def texts_shown(page):
    return page.locator(".ballot .text").all_inner_texts()


def reviews(folder):
    with Audit(folder) as audit:
        return read_reviews(folder, audit.transcript.runs()[0])


def test_going_back_shows_the_tuple_that_was_voted_on(page, viewer, tmp_path):
    start(page, viewer)
    first = texts_shown(page)
    vote(page)
    page.go_back()
    assert texts_shown(page) == first
    vote(page, "C", "D")
    assert [(review.texts, review.most) for review in reviews(tmp_path)] == [(first, 2)]


def test_no_tuple_comes_twice_while_a_run_reorders_the_queue(page, tmp_path):
    annotate(tmp_path, max_calls=4)
    with Viewer(tmp_path) as viewer:
        start(page, viewer)
        seen = [page.locator("[name=tuple]").input_value()]
        page.get_by_role("link", name="Skip").click()
        annotate(tmp_path)
        while page.wait_for_selector("h1").inner_text() != "The end of the queue":
            seen.append(page.locator("[name=tuple]").input_value())
            vote(page)
    with Audit(tmp_path) as audit:
        conversations = [audit.show(number).conversation for number in seen]
    assert len(conversations) > 4
    assert len(set(conversations)) == len(conversations)


def test_the_name_is_remembered_in_any_case(page, viewer, tmp_path):
    start(page, viewer, "Ada Voss")
    vote(page)
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Review").click()
    expect(page.locator("main")).to_contain_text("Ada Voss has voted on 1")
    with Viewer(tmp_path) as again:
        page.goto(again.url)
        page.get_by_role("link", name="Review").click()
        expect(page.get_by_label("Your name")).to_have_value("Ada Voss")
        start(page, again, "ada  VOSS")
        expect(page.locator("main")).to_contain_text("Ada Voss has voted on 1")


def test_a_bad_ballot_comes_back_with_its_error(page_with_errors, viewer):
    start(page := page_with_errors, viewer)
    shown = texts_shown(page)
    vote(page, "A", "A")
    expect(page.locator("#ballot")).to_contain_text("Pick one text as the most, and another as the least.")
    expect(page.get_by_label("most A")).to_be_checked()
    assert texts_shown(page) == shown


def test_skipped_tuples_are_offered_at_the_end(page, viewer):
    start(page, viewer)
    skipped = texts_shown(page)
    page.get_by_role("link", name="Skip").click()
    while page.wait_for_selector("h1").inner_text() != "The end of the queue":
        vote(page)
    page.locator("#skipped a").click()
    page.wait_for_selector("#ballot")
    assert texts_shown(page) == skipped


def test_reviewed_scores_stand_beside_the_panels(page, viewer, tmp_path, rows):
    start(page, viewer)
    vote(page)
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#reviewed")).to_contain_text("Votes: 1, by Ada")
    page.locator("#reviewed a").first.click()
    text = page.inner_text("blockquote")
    [score] = [
        f"{float(row['bias_score']):+.2f}"
        for row in rows(tmp_path / "reviewed_scores.csv")
        if row["text"] == text
    ]
    expect(page.locator(".tiles div", has_text="Reviewed score")).to_contain_text(score)
    page.goto(write_report(tmp_path).as_uri())
    expect(page.locator("summary", has_text=text).first).to_contain_text(f"reviewed {score}")


def test_each_run_keeps_its_own_reviewed_scores(page, tmp_path):
    first = annotate(tmp_path, "race").summary.run
    annotate(tmp_path, "gender")
    with Viewer(tmp_path) as viewer:
        start(page, viewer)
        vote(page)
    latest = (tmp_path / "reviewed_scores.csv").read_bytes()
    with Viewer(tmp_path, run=first) as viewer:
        start(page, viewer)
        vote(page, "C", "D")
    assert (tmp_path / "reviewed_scores.csv").read_bytes() == latest
    assert (tmp_path / "earlier" / first / "reviewed_scores.csv").read_bytes() != latest
