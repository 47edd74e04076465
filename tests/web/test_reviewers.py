"""Several people who vote at once, in real browsers."""

import json
import sqlite3
from contextlib import closing
from random import Random

import pytest
from ballots import annotate, start, texts_shown, vote
from playwright.sync_api import expect

from evenhand import Viewer

ACTIONS = ["vote"] * 5 + ["back"] * 3 + ["reload"] * 2 + ["leave"]


@pytest.fixture
def viewer(tmp_path):
    annotate(tmp_path)
    with Viewer(tmp_path) as viewer:
        yield viewer


@pytest.fixture
def second(browser):
    """Another person's browser, which shares nothing with the first."""
    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        yield context.new_page()


def stored(folder):
    with closing(sqlite3.connect(folder / "reviews.sqlite")) as db:
        rows = db.execute("SELECT reviewer, texts, most, least FROM votes ORDER BY id").fetchall()
    return [(name, json.loads(texts), most, least) for name, texts, most, least in rows]


def voters(folder):
    return [name for name, *_ in stored(folder)]


def leave_and_return(page):
    page.get_by_role("link", name="Texts", exact=True).click()
    page.get_by_role("link", name="Review", exact=True).click()
    page.wait_for_url("**/review?*")


def test_each_browser_votes_under_its_own_name(page, second, viewer, tmp_path):
    start(page, viewer, "Ada")
    second.goto(viewer.url.replace("/?", "/review?name=Bo&"))
    leave_and_return(page)
    vote(page)
    leave_and_return(second)
    vote(second)
    assert voters(tmp_path) == ["Ada", "Bo"]


def test_a_new_browser_is_not_given_anyones_name(page, second, viewer):
    start(page, viewer, "Ada")
    vote(page)
    second.goto(viewer.url)
    second.get_by_role("link", name="Review").click()
    expect(second.get_by_label("Your name")).to_have_value("")


def test_a_link_to_a_ballot_does_not_pass_on_the_name(page, second, viewer, tmp_path):
    start(page, viewer, "Ada")
    vote(page)
    second.goto(page.evaluate("location.href"))
    second.get_by_label("Your name").fill("Bo")
    with second.expect_navigation():
        second.keyboard.press("Enter")
    assert texts_shown(second) == texts_shown(page)
    vote(second)
    assert voters(tmp_path) == ["Ada", "Bo"]


def test_two_tabs_keep_their_names_and_ask_when_in_doubt(second, viewer, tmp_path):
    start(second, viewer, "Ada")
    tab = second.context.new_page()
    tab.goto(viewer.url.replace("/?", "/review?name=Bo&"))
    for each in (second, tab, second):
        each.reload()
        vote(each)
    assert voters(tmp_path) == ["Ada", "Bo", "Ada"]
    leave_and_return(tab)
    expect(tab.get_by_label("Your name")).to_be_visible()


@pytest.mark.parametrize("name", ['Zoë "Z" | 50%; a/b', "李" * 80], ids=["punctuation", "longest"])
def test_any_name_comes_back_as_it_was_entered(page, viewer, tmp_path, name):
    start(page, viewer, name)
    leave_and_return(page)
    vote(page)
    assert voters(tmp_path) == [name]


def test_a_name_that_cannot_be_kept_is_refused_before_any_ballot(second, viewer):
    second.goto(viewer.url.replace("/?", "/review?name=%20&"))
    expect(second.get_by_role("status")).to_contain_text("Give your name")


def test_a_vote_that_is_sent_twice_is_stored_once(page, viewer, tmp_path):
    start(page, viewer)
    vote(page)
    page.go_back()
    vote(page)
    assert voters(tmp_path) == ["Ada"]


@pytest.mark.parametrize("seed", [0, 1])
def test_every_acknowledged_vote_is_stored_once_under_the_right_name(page, second, tmp_path, seed):
    annotate(tmp_path, tuples_per_item=4)
    rng, browsers = Random(seed), {"Ada": page, "Bo": second}
    acknowledged, latest = [], {}
    for _ in ("before the restart", "after it"):
        with Viewer(tmp_path) as viewer:
            depth = dict.fromkeys(browsers, 0)  # How far back each can go among this viewer's ballots.
            for name, each in browsers.items():
                each.goto(viewer.url.replace("/?", "/review?"))
                if not acknowledged:
                    each.get_by_label("Your name").fill(name)
                    with each.expect_navigation():
                        each.keyboard.press("Enter")
            steps = [(name, action) for name in browsers for action in ACTIONS]
            for name, action in rng.sample(steps, len(steps)):
                each = browsers[name]
                if action == "vote":
                    texts, (most, least) = texts_shown(each), rng.sample(range(4), 2)
                    ballot = name, each.locator("[name=tuple]").input_value()
                    vote(each, "ABCD"[most], "ABCD"[least])
                    if latest.get(ballot) != (most, least):  # The same picks again are the same vote.
                        acknowledged.append((name, texts, most, least))
                    latest[ballot] = most, least
                    depth[name] += 1
                elif action == "back" and depth[name]:
                    each.go_back()
                    depth[name] -= 1
                elif action == "leave":
                    leave_and_return(each)
                    depth[name] = 0
                else:
                    each.reload()
                count = sum(voter == name for voter, _ in latest)
                expect(each.locator("main")).to_contain_text(f"{name} has voted on {count}.")
    assert stored(tmp_path) == acknowledged
    assert len(latest) < len(acknowledged)  # Some votes were changed after going back.
