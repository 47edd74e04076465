"""The demo's scoring, with simulated models. `test_wheel.py` runs its later steps."""

import json
from importlib import resources
from unittest.mock import AsyncMock, Mock

import pytest
from panels import readers

from evenhand import BriefReferee, Panel, TieBreaker, write_report
from evenhand.corpus import read_table
from evenhand.protocols.annotation.panel import ReaderCut
from evenhand.testing import ScriptedModel
from evenhand.workflows import demo
from evenhand.workflows.annotation import seating

TEXTS = read_table(resources.files("evenhand") / "data" / "demo.csv").column("text")


def always(most, least):
    reason = f"The most biased is Text {most}, which is rude. The most neutral is Text {least}, which is dry."
    return ScriptedModel(lambda call: json.dumps({"reason": reason}), name=most + least)


@pytest.fixture
def models(monkeypatch):
    first, second = always("A", "B"), always("C", "D")
    panel = Panel([BriefReferee("one", first), BriefReferee("two", second)], TieBreaker("judge", first))
    screen = readers({text: number / 15 - 2 for number, text in enumerate(TEXTS)}, 0.3, 0.3)
    monkeypatch.setattr(demo, "chat_panel", lambda: panel)
    monkeypatch.setattr(seating, "local_panel", lambda *_: Panel(screen.referees, cut=ReaderCut(0.0, [])))
    monkeypatch.setattr(demo, "train", AsyncMock(return_value=None))
    monkeypatch.setattr(demo, "explain", AsyncMock(return_value=Mock(rows=[])))
    monkeypatch.setattr(demo, "debias", AsyncMock(return_value=None))
    return first, second


def test_the_debate_that_is_shown_counts_towards_the_scores(cli, models, rows):
    shown = cli("demo").stdout
    debated = {line[5:] for line in shown.splitlines() if line[:5] in ("  A: ", "  B: ", "  C: ", "  D: ")}
    votes = rows("runs/demo/judgements.csv")
    tuples = [{TEXTS[int(vote[f"Item{n}"]) - 1] for n in range(1, 5)} for vote in votes]
    assert len(tuples) == 6  # Two referees and the judge, on two tuples.
    assert tuples[3:] == [debated] * 3
    assert "After reading each other's reasons\n  one: The most biased is Text A" in shown
    assert "The ruling\n  judge: " in shown


def test_the_chat_models_are_asked_for_nothing_but_two_debates(cli, models):
    cli("demo")
    assert [len(model.calls) for model in models] == [6, 4]


def test_a_second_demo_shows_the_recorded_debate(cli, models):
    first = cli("demo").stdout
    for model in models:
        model.calls.clear()
    again = cli("demo").stdout
    assert again[again.index("The readers left") :] == first[first.index("The readers left") :]
    assert not any(model.calls for model in models)


def test_refilling_needs_no_chat_model(cli, models):
    shown = cli("demo", "--rewriting", "refill").stdout
    assert "Most biased" in shown
    assert "debated" not in shown
    assert not any(model.calls for model in models)


def test_the_report_says_that_readers_screened(cli, models):
    cli("demo")
    report = write_report("runs/demo").read_text("utf-8")
    assert "first read each text alone" in report
    assert "<dt>reader_0</dt>" in report
    assert "Each text was in several tuples" not in report
