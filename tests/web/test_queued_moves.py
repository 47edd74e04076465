"""The correction page while its parser is slow or fails, and with a long or a shared dialogue."""

import asyncio
import json
import random
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from biographies import TEXT, interpret, marker
from playwright.sync_api import expect

from evenhand import (
    Agent,
    Audit,
    CallFailed,
    Conversation,
    FairChat,
    Instruction,
    Move,
    RuleBook,
    Viewer,
    predict_fair_sync,
)
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.explainers.words import words_of
from evenhand.testing import FakeProvider
from evenhand.transcript import Transcript
from evenhand.workflows.fairness.predicting import Predict


class SlowParser(Agent[Feedback, Parse]):
    """Waits to be released, and then ignores the feedback's last word. It fails on the word "fail"."""

    def __init__(self):
        super().__init__("parser")
        self.released = threading.Event()

    async def respond(self, request, context):
        while not self.released.is_set():
            await asyncio.sleep(0.02)
        words, target = words_of(request.text), request.feedback.split()[-1]
        if target == "fail":
            raise CallFailed("It broke")
        labels = tuple("High" if word == target else "NA" for word in words)
        return Parse(words=tuple(words), labels=labels, instructions=(ignore(target),))


def ignore(word):
    return Instruction(target=word, mark="High")


@pytest.fixture
def parser():
    return SlowParser()


@pytest.fixture
def serve(classifier, tmp_path, parser):
    return lambda: Viewer(tmp_path, chat=FairChat(classifier, out=tmp_path, parser=parser, marker=marker()))


@pytest.fixture
def viewer(serve, parser):
    with serve() as viewer:
        yield viewer
        parser.released.set()


def begin(page, url, text=TEXT):
    page.goto(url)
    page.get_by_label("Text").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_selector("#after")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def click(page, name):
    """Click a word or a button, and wait until the move is made."""
    turn = page.locator("[name=turn]").input_value()
    button(page, name).click()
    expect(page.locator("[name=turn]")).not_to_have_value(turn)
    expect(page.locator("#working")).to_have_count(0)


def send(page, feedback):
    page.get_by_label("Feedback").fill(feedback)
    page.keyboard.press("Enter")
    expect(page.locator("#working")).to_contain_text(feedback)


def struck(page):
    return page.locator("#after .cool .struck")


def status(page):
    return page.get_by_role("status")


def stored_moves(folder):
    with Transcript(folder) as transcript:
        answers = transcript.query("SELECT body FROM events WHERE kind = 'answer' ORDER BY seq")
    bodies = (json.loads(body) for (body,) in answers)
    return [Move.model_validate(body["reply"]) for body in bodies if body["type"] == "Move"]


def test_feedback_that_fails_is_kept_beside_what_was_typed_meanwhile(page, viewer, parser):
    begin(page, viewer.url)
    send(page, "this will fail")
    page.get_by_label("Feedback").fill("not town")
    parser.released.set()
    expect(status(page)).to_contain_text("\u201cthis will fail\u201d was not applied")
    expect(page.get_by_label("Feedback")).to_have_value("not town")
    click(page, "Send")
    page.reload()
    expect(struck(page)).to_have_text(["town"])
    expect(status(page)).to_contain_text("this will fail")
    click(page, "Try again")
    button(page, "Dismiss").click()
    expect(status(page)).to_have_text("")


def test_ctrl_c_keeps_the_queued_moves_for_the_next_start(
    page_with_errors, classifier, tmp_path, serve, parser
):
    page, answer = page_with_errors, threading.Event()
    with FakeProvider(lambda body: answer.wait(120) and interpret(body)) as provider:
        # A shell that ran the tests in the background has SIGINT ignored, and a child would inherit that.
        heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        command = [sys.executable, "-c", f"{heed}; from evenhand.cli import app; app()", "serve", tmp_path]
        command += ["--classifier", classifier, "--model", "m", "--base-url", provider.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                page.set_default_timeout(120_000)  # The process has yet to import torch.
                begin(page, process.stdout.readline().split()[1])
                send(page, "not scalpel")
                button(page, "town").click()
                expect(page.locator("#working")).to_contain_text("ignore town")
                process.send_signal(signal.SIGINT)
                _, said = process.communicate(timeout=60)
            finally:
                process.kill()
                answer.set()
    assert "Traceback" not in said
    assert "not yet made: 2" in said
    assert process.returncode == 0
    expect(status(page)).to_contain_text("are saved")

    parser.released.set()
    with Viewer(tmp_path, chat=FairChat(classifier, out=tmp_path, parser=parser)) as viewer:
        begin(page, viewer.url)
        expect(struck(page)).to_have_text(["scalpel", "town"])
    assert [move.action for move in stored_moves(tmp_path)] == ["feedback", "mark"]


def test_a_move_waits_for_a_prediction_that_is_about_to_write(
    page, viewer, parser, classifier, tmp_path, monkeypatch
):
    has_turn, may_go_on, settings = threading.Event(), threading.Event(), Predict.settings

    async def slow_settings(self):  # These are worked out after the wait, and before the writer opens.
        has_turn.set()
        may_go_on.wait(60)
        return await settings(self)

    monkeypatch.setattr(Predict, "settings", slow_settings)
    begin(page, viewer.url)
    with ThreadPoolExecutor() as pool:
        options = {"out": tmp_path, "marker": marker(), "progress": False}
        predicting = pool.submit(predict_fair_sync, [TEXT], classifier, **options)
        assert has_turn.wait(60)
        send(page, "not scalpel")
        may_go_on.set()
        assert predicting.result().complete
    parser.released.set()
    expect(struck(page)).to_have_text(["scalpel"])
    with Audit(tmp_path) as audit:
        assert audit.verify().ok


def test_settings_that_change_during_a_parse_stay(page, viewer, parser):
    begin(page, viewer.url)
    send(page, "not scalpel")
    page.get_by_label("Hold the prediction").check()
    page.get_by_label("\u03b1").fill("0.35")
    page.get_by_label("Update").select_option("gradient")
    parser.released.set()
    expect(struck(page)).to_have_text(["scalpel"])
    assert page.get_by_label("Hold the prediction").is_checked()
    assert page.get_by_label("\u03b1").input_value() == "0.35"
    assert page.get_by_label("Update").input_value() == "gradient"


@pytest.mark.parametrize("word", ["scalpel", "bedside"])  # Without its word, one of the two must flip.
def test_keeping_rules_leaves_a_held_prediction_as_it_is(page, viewer, word):
    begin(page, viewer.url, word)
    page.get_by_label("Hold the prediction").check()
    click(page, word)
    held = page.inner_text("#after")
    click(page, "Keep as rules")
    expect(page.locator("#rules")).to_contain_text(f"ignore {word}")
    assert page.inner_text("#after") == held


def test_undo_takes_back_a_keep_and_restores_the_rule_that_it_replaced(page, viewer, tmp_path):
    RuleBook(tmp_path).add([Instruction(target="scalpel", mark="Low")])
    begin(page, viewer.url)
    for name in ("scalpel", "Keep as rules", "Undo"):
        click(page, name)
    expect(status(page)).to_contain_text("No longer kept as rules: ignore scalpel")
    assert [rule.mark for rule in RuleBook(tmp_path)] == ["Low"]
    expect(struck(page)).to_have_text(["scalpel"])
    click(page, "Undo")
    expect(struck(page)).to_have_count(0)


def test_done_during_a_parse_ends_the_dialogue_after_it(page, viewer, parser, tmp_path):
    begin(page, viewer.url)
    send(page, "not scalpel")
    button(page, "Done with this text").click()
    expect(page.locator("#working")).to_contain_text("then Done")
    parser.released.set()
    expect(page.get_by_label("Text", exact=True)).to_be_visible()
    assert [move.action for move in stored_moves(tmp_path)] == ["feedback", "done"]


def test_an_undo_behind_feedback_that_fails_spares_the_correction_before(page, viewer, parser):
    begin(page, viewer.url)
    click(page, "town")
    send(page, "this will fail")
    button(page, "Undo").click()
    expect(page.locator("#working")).to_contain_text("then Undo")
    parser.released.set()
    expect(status(page)).to_contain_text("changed nothing, so \u201cUndo\u201d was not applied")
    expect(struck(page)).to_have_text(["town"])


def test_the_command_on_the_page_applies_its_rules(page, cli, classifier, tmp_path):
    folder, file = tmp_path / "my rules", tmp_path / "bios.txt"
    file.write_text(TEXT)
    with Viewer(folder, chat=FairChat(classifier, out=folder, alpha=0.1)) as viewer:
        begin(page, viewer.url)
        for name in ("scalpel", "Keep as rules"):
            click(page, name)
        _, *arguments = shlex.split(page.inner_text("#rules code").replace("FILE", shlex.quote(str(file))))
    assert arguments[-2:] == ["--alpha", "0.1"]
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's loop.
        assert "(ignore scalpel) fired on 1" in pool.submit(cli, *arguments).result().stdout


@pytest.mark.parametrize("width", [1280, 500])
def test_the_words_stay_where_they_are_as_cards_and_notices_arrive(page, viewer, parser, width):
    page.set_viewport_size({"width": width, "height": 900})
    begin(page, viewer.url)
    place = button(page, "daily").bounding_box()
    send(page, "not scalpel")
    assert button(page, "daily").bounding_box() == place
    parser.released.set()
    page.wait_for_selector("#before")
    assert button(page, "daily").bounding_box() == place
    click(page, "Keep as rules")
    assert button(page, "daily").bounding_box() == place


def test_a_parse_can_be_cancelled_and_the_next_move_is_made(page, viewer, tmp_path):
    begin(page, viewer.url)
    send(page, "not scalpel")
    button(page, "town").click()
    page.get_by_role("button", name=re.compile("Cancel: Reading")).click()
    expect(struck(page)).to_have_text(["town"])
    expect(page.get_by_label("Feedback")).to_have_value("not scalpel")
    assert [move.action for move in stored_moves(tmp_path)] == ["mark"]


@pytest.mark.parametrize("seed", [0, 1])
def test_two_browsers_and_a_restart_store_every_acknowledged_move_once(
    browser, serve, parser, tmp_path, seed
):
    rng, acknowledged = random.Random(seed), Counter()
    words = [f"word{letter}{other}" for letter in "abcd" for other in "abcdefgh"]
    text = " ".join(words)
    rng.shuffle(words)

    def move(page):
        word = words.pop()
        with page.expect_response(lambda response: response.request.method == "POST") as sent:
            if rng.random() < 0.5:
                button(page, word).click()
            else:
                page.get_by_label("Feedback").fill(f"not {word}")
                button(page, "Send").click()
        assert sent.value.status == 303
        acknowledged[word] += 1

    def go_back(page):
        page.go_back()
        page.get_by_role("link", name="wordaa").click()

    def toggle_parser(_):
        parser.released.clear() if parser.released.is_set() else parser.released.set()

    with browser.new_context() as first, browser.new_context() as second:
        pages = first.new_page(), second.new_page()
        for is_last in (False, True):
            with serve() as viewer:
                for page in pages:
                    begin(page, viewer.url, text)
                for _ in range(14):
                    act = rng.choice([move, move, move, go_back, lambda page: page.reload(), toggle_parser])
                    act(rng.choice(pages))
                if is_last:
                    parser.released.set()
                    pages[0].reload()
                    expect(struck(pages[0])).to_have_count(len(acknowledged))
                else:  # The restart finds moves under way.
                    parser.released.clear()
                    send(pages[0], f"not {words[-1]}")
                    acknowledged[words.pop()] += 1
                    move(pages[1])
    named = (move.feedback or move.instructions[0].target for move in stored_moves(tmp_path))
    assert Counter(each.split()[-1] for each in named) == acknowledged
    with Audit(tmp_path) as audit:
        assert audit.verify().ok


def test_the_work_of_a_move_does_not_grow_with_the_dialogue(page, serve, classifier, tmp_path, monkeypatch):
    work, connect, ask = Counter(), sqlite3.connect, Conversation.ask

    def counting_connect(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_progress_handler(lambda: work.update(["SQL steps"]), 20)
        return connection

    async def counting_ask(*arguments):
        work["requests"] += 1
        return await ask(*arguments)

    async def lengthen(count):
        async with FairChat(classifier, out=tmp_path, marker=marker()) as chat:
            for number in range(count):
                mark = Instruction(target="scalpel", mark=("Low", "High")[number % 2])
                await chat.play(TEXT, Move(action="mark", instructions=(mark,)))

    def work_after(count):
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, lengthen(count)).result()
        button(page, "daily").click()  # This one reads the dialogue from the record.
        expect(page.locator("#after .cool .struck", has_text="daily")).to_have_count(1, timeout=120_000)
        work.clear()
        click(page, "town")
        measured = work + Counter(bytes=len(page.inner_html("main")))
        for name in ("town", "daily"):
            click(page, name)
        return measured

    monkeypatch.setattr(sqlite3, "connect", counting_connect)
    monkeypatch.setattr(Conversation, "ask", counting_ask)
    with serve() as viewer:
        begin(page, viewer.url)
        short, long = work_after(10), work_after(490)
    assert len(stored_moves(tmp_path)) > 500
    assert long["requests"] == short["requests"] > 0
    assert 0 < long["SQL steps"] < 1.5 * short["SQL steps"]
    assert long["bytes"] < 1.1 * short["bytes"]
