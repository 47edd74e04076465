"""Voting on tuples, in a real browser."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from ballots import PLANTED, annotate, start, texts_shown, vote
from panels import comparers
from playwright.sync_api import expect

from evenhand import Audit, ComparingReferee, Panel, Viewer, write_report
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.annotation.reviews import read_reviews


@pytest.fixture
def viewer(tmp_path):
    annotate(tmp_path, tuples_per_item=0.5)
    with Viewer(tmp_path) as viewer:
        yield viewer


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
        page.get_by_role("link", name="Change the name").click()
        page.get_by_label("Your name").fill("ada  VOSS")
        page.get_by_role("button", name="Start").click()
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
        page.goto(viewer.url.replace("/?", "/review?"))
        vote(page, "C", "D")
    assert (tmp_path / "reviewed_scores.csv").read_bytes() == latest
    assert (tmp_path / "earlier" / first / "reviewed_scores.csv").read_bytes() != latest


def as_a_new_viewer_writes_it(folder):
    (path := folder / "reviewed_scores.csv").unlink()
    with Viewer(folder):
        pass
    return path.read_bytes()


@pytest.mark.parametrize("is_closed", [True, False], ids=["viewer closed", "viewer open"])
def test_a_run_that_ends_counts_the_votes_cast_while_it_went_on(page, tmp_path, rows, is_closed):
    order, answers = PlantedOrder(PLANTED.truth), []
    has_paused, may_go_on = threading.Event(), threading.Event()

    class Pausing(ScriptedModel):
        async def complete(self, call, report):
            answers.append(call)
            if len(answers) > 3:
                has_paused.set()
                await asyncio.to_thread(may_go_on.wait)
            return await super().complete(call, report)

    with ThreadPoolExecutor() as threads, ExitStack() as viewers:
        run = threads.submit(annotate, tmp_path, panel=Panel([ComparingReferee("one", Pausing(order))]))
        try:
            assert has_paused.wait(60)
            wait_for_a_tuple(tmp_path)
            start(page, viewers.enter_context(Viewer(tmp_path)))
            vote(page, "D", "A")
            if is_closed:
                viewers.close()
        finally:
            may_go_on.set()
        run.result()
        written = (tmp_path / "reviewed_scores.csv").read_bytes()
    assert written == as_a_new_viewer_writes_it(tmp_path)
    reviewed, own = (rows(tmp_path / name) for name in ("reviewed_scores.csv", "scores.csv"))
    assert all(row["is_biased"] for row in reviewed)
    assert [row["bias_score"] for row in reviewed] != [row["bias_score"] for row in own]


def wait_for_a_tuple(folder):
    with Audit(folder) as audit:
        for _ in range(1200):
            if audit.list(outcome="done"):
                return
            time.sleep(0.05)
    pytest.fail("The run recorded no tuple.")


def test_a_vote_on_a_page_from_before_the_run_ended_joins_the_final_scores(page, tmp_path):
    annotate(tmp_path, max_calls=4)
    with Viewer(tmp_path) as viewer:
        start(page, viewer)
        annotate(tmp_path)
        vote(page)
    assert (tmp_path / "reviewed_scores.csv").read_bytes() == as_a_new_viewer_writes_it(tmp_path)


def test_a_later_run_lists_the_votes_that_it_counts(page, tmp_path):
    annotate(tmp_path, tuples_per_item=0.5)
    with Viewer(tmp_path) as viewer:
        start(page, viewer)
        texts = texts_shown(page)
        vote(page, "C", "A")
    annotate(tmp_path, tuples_per_item=0.5, seed=1, panel=comparers(PLANTED.truth, 1, 1))
    assert (tmp_path / "reviewed_scores.csv").read_bytes() == as_a_new_viewer_writes_it(tmp_path)
    with Viewer(tmp_path) as viewer:
        for item, text in enumerate(PLANTED.texts):
            page.goto(viewer.url.replace("/?", f"/texts/{item}?"))
            expect(page.locator(".person")).to_have_count(int(text in texts))
        page.goto(viewer.url.replace("/?", f"/texts/{PLANTED.texts.index(texts[2])}?"))
        card = page.locator("section", has_text="A tuple of another run")
        expect(card.locator(".lineup .text")).to_have_text(texts)
        expect(card.locator(".person b, .person .tag")).to_have_text(["Ada", "most C", "least A"])
        page.get_by_role("link", name="Review").click()
        expect(page.locator("h1")).to_have_text("Tuple 1 of 4")
        expect(page.locator("main")).to_contain_text("Ada has voted on 0, and on 1 in other runs.")


def test_a_vote_on_an_earlier_run_reaches_the_later_runs_page_and_file(page, tmp_path):
    first = annotate(tmp_path).summary.run
    annotate(tmp_path, seed=1)
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url.replace("/?", f"/review?name=Ada&run={first}&"))
        vote(page)
        page.goto(viewer.url)
        expect(page.locator("#reviewed")).to_contain_text("Votes: 1, by Ada")
    assert (tmp_path / "earlier" / first / "reviewed_scores.csv").exists()
    assert (tmp_path / "reviewed_scores.csv").read_bytes() == as_a_new_viewer_writes_it(tmp_path)


def test_an_arrow_key_moves_among_the_radio_buttons(page, viewer):
    start(page, viewer)
    page.get_by_label("most A").check()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("most B")).to_be_checked()
    expect(page.locator("h1")).to_have_text("Tuple 1 of 4")


@pytest.mark.parametrize("arrow", ["ArrowLeft", "ArrowRight"])
@pytest.mark.parametrize("picks", ["c", "cd"])
def test_an_arrow_key_does_not_leave_picks_unsent(page, viewer, picks, arrow):
    start(page, viewer)
    vote(page)
    page.keyboard.type(picks)
    page.keyboard.press(arrow)
    expect(page.get_by_role("status")).to_contain_text("These picks have not been sent")
    expect(page.get_by_label("most C")).to_be_checked()
    page.keyboard.press("Escape")
    page.keyboard.press(arrow)
    expect(page.locator("h1")).to_have_text(f"Tuple {1 if arrow == 'ArrowLeft' else 3} of 4")
