import pytest
from anyio.from_thread import start_blocking_portal
from biographies import TEXT, interpreter, marker

from evenhand import FairChat, Move, RuleBook, Viewer


@pytest.fixture
def viewer(classifier, tmp_path):
    with Viewer(
        tmp_path, chat=FairChat(classifier, out=tmp_path, model=interpreter(), marker=marker())
    ) as viewer:
        yield viewer


def begin(page, viewer, text=TEXT):
    page.goto(viewer.url)
    page.get_by_label("Text").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_selector("#after")


def lit(page, card, tint="cool"):
    page.wait_for_selector(f"#{card}")
    return page.locator(f"#{card} .{tint} .lit").all_inner_texts()


def test_click_to_mark_then_keep_undo_and_delete(page, viewer, tmp_path):
    begin(page, viewer)
    assert "scalpel" in lit(page, "after") and lit(page, "after", "bad") == ["Ada", "she", "her"]
    page.get_by_label("Update").select_option("gradient")
    page.get_by_role("button", name="scalpel").first.click()
    assert "scalpel" in lit(page, "before") and "scalpel" not in lit(page, "after")
    assert page.get_by_label("Update").input_value() == "gradient"
    before, after = (page.locator(card).bounding_box() for card in ("#before", "#after"))
    assert before["y"] == after["y"] and before["x"] < after["x"]

    page.get_by_role("button", name="Keep as rules").click()
    assert "ignore scalpel" in page.inner_text("#rules") and len(list(RuleBook(tmp_path))) == 1
    page.get_by_role("button", name="Undo").click()
    page.wait_for_selector("#before", state="detached")
    assert "scalpel" in lit(page, "after")
    page.get_by_role("button", name="Delete").click()
    page.wait_for_selector("#rules", state="detached")
    assert list(RuleBook(tmp_path)) == []


def test_typed_feedback_and_a_question_back(page, viewer):
    begin(page, viewer)
    page.get_by_label("Feedback").fill("this is odd")
    page.keyboard.press("Enter")
    assert "Which words" in page.get_by_role("status").inner_text()
    page.get_by_label("Feedback").fill("her name says nothing about her job")
    page.keyboard.press("Enter")
    page.wait_for_selector("#before")
    assert page.locator("#after .bad .struck").all_inner_texts() == ["Ada", "Lind"]
    page.get_by_role("link", name="Conversations").click()
    page.get_by_text("correct").last.wait_for()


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
    page.get_by_role("status").wait_for()
    assert page.get_by_label("Hold the prediction").is_checked()
    page.get_by_role("button", name="scalpel").first.click()
    page.get_by_role("button", name="Undo").click()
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
