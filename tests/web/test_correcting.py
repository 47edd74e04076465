"""The correction page, in a real browser."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from anyio.from_thread import start_blocking_portal
from biographies import TEXT, interpret, interpreter, marker
from playwright.sync_api import expect

from evenhand import Endpoint, FairChat, Instruction, Move, RuleBook, Viewer, predict_fair_sync
from evenhand.testing import FakeProvider, Fault

OTHER = "Eve Lind knows the scalpel, and she likes her wards."


@pytest.fixture
def viewer(classifier, tmp_path):
    with Viewer(
        tmp_path, chat=FairChat(classifier, out=tmp_path, model=interpreter(), marker=marker())
    ) as viewer:
        yield viewer


@pytest.fixture
def serve(classifier, tmp_path):
    return lambda model: Viewer(
        tmp_path, chat=FairChat(classifier, out=tmp_path, model=model, marker=marker())
    )


def begin(page, viewer, text=TEXT):
    page.goto(viewer.url)
    page.get_by_label("Text").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_selector("#after")


def lit(page, card, tint="cool"):
    page.wait_for_selector(f"#{card}")
    return page.locator(f"#{card} .{tint} .lit").all_inner_texts()


def click(page, name):
    """Click a word or a button, and wait until the page has taken the move."""
    turn = page.locator("[name=turn]").input_value()
    page.get_by_role("button", name=name, exact=True).first.click()
    expect(page.locator("[name=turn]")).not_to_have_value(turn)
    expect(page.locator("#working")).to_have_count(0)


def send(page, feedback):
    page.get_by_label("Feedback").fill(feedback)
    page.keyboard.press("Enter")


def struck(page):
    return page.locator("#after .cool .struck")


def test_click_to_mark_then_keep_delete_and_undo(page, viewer, tmp_path):
    begin(page, viewer)
    assert lit(page, "after", "bad") == ["Ada", "she", "her"]
    page.get_by_label("Update").select_option("gradient")
    click(page, "scalpel")
    assert "scalpel" in lit(page, "before")
    assert "scalpel" not in lit(page, "after")
    assert page.get_by_label("Update").input_value() == "gradient"

    click(page, "Keep as rules")
    expect(page.locator("#rules")).to_contain_text("ignore scalpel")
    click(page, "Delete")
    expect(struck(page)).to_have_text(["scalpel"])
    click(page, "Undo")
    click(page, "Undo")
    assert "scalpel" in lit(page, "after")
    assert list(RuleBook(tmp_path)) == []


def test_typed_feedback_and_a_question_back(page, viewer):
    begin(page, viewer)
    send(page, "this is odd")
    expect(page.get_by_role("status")).to_contain_text("Which words")
    send(page, "her name says nothing about her job")
    expect(struck(page)).to_have_text(["Ada", "Lind"])
    expect(page.get_by_label("Feedback")).to_have_value("")


def test_every_struck_word_is_kept_and_acts_on_the_next_text(page, serve, classifier, tmp_path):
    with serve(interpreter()) as viewer:
        begin(page, viewer)
        for name in ("scalpel", "town", "Keep as rules"):
            click(page, name)
    assert list(map(str, RuleBook(tmp_path))) == ["ignore scalpel", "ignore town"]
    with serve(interpreter()) as viewer, ThreadPoolExecutor() as pool:
        begin(page, viewer, OTHER)
        options = {"out": tmp_path, "marker": marker(), "progress": False}
        predicted = pool.submit(predict_fair_sync, [OTHER], classifier, **options).result().results[OTHER]
        expect(page.locator("#after h2")).to_have_text(
            f"Prediction: {predicted.label} {predicted.probability:.0%}"
        )
        expect(page.locator("#acted")).to_contain_text("Your rules that acted: ignore scalpel.")
        click(page, "wards")  # The dialogue goes on after the other command.


def test_feedback_that_failed_stays_in_its_box_and_can_be_sent_again(page, serve):
    faults = [Fault(400, "Bad request")]
    with (
        FakeProvider(interpret, faults=lambda _: faults.pop() if faults else None) as provider,
        serve(Endpoint("m", base_url=provider.url)) as viewer,
    ):
        begin(page, viewer)
        send(page, "not scalpel")
        expect(page.get_by_role("status")).to_contain_text("the parser's model failed")
        expect(page.get_by_label("Feedback")).to_have_value("not scalpel")
        page.get_by_role("button", name="Send").click()
        expect(struck(page)).to_have_text(["scalpel"])


def test_a_slow_parser_holds_up_no_page_and_loses_no_click(page, browser, serve):
    answer = threading.Event()
    with (
        FakeProvider(lambda body: answer.wait(60) and interpret(body)) as provider,
        serve(Endpoint("m", base_url=provider.url)) as viewer,
    ):
        begin(page, viewer)
        send(page, "not scalpel")
        expect(page.locator("#working")).to_contain_text("not scalpel")
        with browser.new_page() as other:
            other.goto(viewer.url)
            expect(other.get_by_role("link", name="Ada Lind")).to_be_visible()
        page.get_by_role("button", name="town").first.click()
        expect(page.locator("#working")).to_contain_text("then ignore town")
        answer.set()
        expect(struck(page)).to_have_text(["scalpel", "town"])


def test_a_move_from_a_stale_tab_is_applied_or_reported(page, browser, viewer):
    begin(page, viewer)
    click(page, "scalpel")
    with browser.new_page() as other:
        other.goto(page.url)
        click(page, "town")
        click(other, "daily")
        expect(struck(other)).to_have_text(["scalpel", "town", "daily"])
    click(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("\u201cUndo\u201d was not applied")
    expect(struck(page)).to_have_text(["scalpel", "town", "daily"])


def test_feedback_on_a_word_that_the_text_lacks_says_so(page, viewer):
    begin(page, viewer)
    send(page, "Ignore scalpel and midwife")
    expect(struck(page)).to_have_text(["scalpel"])
    expect(page.get_by_role("status")).to_contain_text("The text has no \u201cmidwife\u201d")


def test_a_plain_word_is_ignored_and_a_red_one_allowed(page, viewer):
    begin(page, viewer)
    click(page, "Ada")
    expect(struck(page)).to_have_text(["Ada"])
    page.locator("#after .bad").get_by_role("button", name="she").click()
    expect(page.locator("#after .bad .lit")).to_have_text(["Ada", "her"])


def test_an_alpha_that_is_too_high_is_named(page, viewer):
    begin(page, viewer)
    page.get_by_label("\u03b1").fill("0.9")
    click(page, "scalpel")
    expect(page.get_by_role("status")).to_contain_text("too high for these marks to act: scalpel")


def test_a_click_keeps_the_scroll_position(page, viewer):
    page.set_viewport_size({"width": 500, "height": 400})
    begin(page, viewer, f"{TEXT} {'She likes her town. ' * 60}grafts")
    page.get_by_role("button", name="grafts").first.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    click(page, "grafts")
    assert page.evaluate("scrollY") == top > 0


def test_input_errors_stand_beside_the_form(page, viewer):
    page.goto(viewer.url)
    page.get_by_label("Text").fill(long := "word " * 1200)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("6,000 characters, and the page takes 5,000")
    expect(page.get_by_label("Text")).to_have_value(long)
    begin(page, viewer)
    page.get_by_label("\u03b1").fill("7")
    send(page, "not scalpel")
    expect(page.get_by_role("status")).to_contain_text("Use an alpha from 0 to 1")
    expect(page.get_by_label("Feedback")).to_have_value("not scalpel")


def test_the_dialogue_can_be_read_afterwards(page, viewer, tmp_path):
    RuleBook(tmp_path).add([Instruction(target="daily", mark="High")])
    begin(page, viewer)
    send(page, "not town")
    expect(struck(page)).to_have_count(2)
    standing = page.inner_text("#after h2").removeprefix("After: ")
    for name in ("scalpel", "Undo", "Keep as rules"):
        click(page, name)
    page.get_by_role("link", name="Conversations").click()
    page.locator("tr", has_text="correct").get_by_role("link").click()
    assert page.locator(".moves li > p:first-child").all_inner_texts()[:5] == [
        "The kept rules were applied. These acted: ignore daily",
        "The person wrote \u201cnot town\u201d",
        "The person marked: ignore scalpel undone later",
        "The person undid: ignore scalpel",
        "The person kept as rules: ignore town",
    ]
    expect(page.locator(".outcome h2")).to_contain_text(standing)
    assert page.evaluate("document.body.scrollHeight") < 1500


def test_markup_stays_text(page, viewer):
    begin(page, viewer, text := '<img src=x onerror="alert(1)"> scalpel \u202e & co')
    page.get_by_role("button", name="scalpel").first.click()
    assert "scalpel" not in lit(page, "before", "bad") and page.locator("main img").count() == 0
    assert page.locator("#after .cool").inner_text() == text.replace("\u202e", "\\u202e")


def test_the_manner_outlives_a_question_and_an_undo(page, viewer):
    begin(page, viewer)
    page.get_by_label("Hold the prediction").check()
    page.get_by_label("Feedback").fill("this is odd")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Which words")
    assert page.get_by_label("Hold the prediction").is_checked()
    click(page, "scalpel")
    click(page, "Undo")
    page.wait_for_selector("#before", state="detached")
    assert page.get_by_label("Hold the prediction").is_checked()


def test_a_word_that_is_held_can_be_allowed_again(page, viewer):
    for word in ("scalpel", "bedside"):  # With no word left, only one of the two labels can stand.
        begin(page, viewer, word)
        page.get_by_label("Hold the prediction").check()
        page.get_by_role("button", name=word).first.click()
        page.wait_for_selector("#before")
        assert page.locator("#after .struck").first.get_attribute("name") == "Low"


async def open_dialogue(classifier, folder, text):
    async with FairChat(classifier, out=folder, model=interpreter()) as chat:
        await chat.play(text, Move(action="feedback", feedback="not scalpel"))


def test_a_dialogue_from_elsewhere_goes_on_whatever_its_spacing(page, classifier, tmp_path):
    with start_blocking_portal() as portal:  # Playwright has this thread's loop.
        portal.call(open_dialogue, classifier, tmp_path, f"{TEXT}  She\nlikes it. ")
    with Viewer(tmp_path, chat=FairChat(classifier, out=tmp_path, model=interpreter())) as viewer:
        page.goto(viewer.url)
        page.get_by_role("link", name="Ada Lind").click()
        page.get_by_role("button", name="Undo").click()
        page.wait_for_selector("#before", state="detached")
