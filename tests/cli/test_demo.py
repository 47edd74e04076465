"""The demo's scoring, with simulated models. `test_wheel.py` runs its later steps."""

import json
import shutil
from importlib import resources
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
from panels import readers

from evenhand import BriefReferee, Panel, TieBreaker, write_report
from evenhand.corpus import read_table
from evenhand.protocols.annotation.panel import ReaderCut
from evenhand.testing import ScriptedModel
from evenhand.workflows import demo
from evenhand.workflows.annotation import seating
from evenhand.workflows.debiasing import Debiasing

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
    monkeypatch.setattr(demo, "debias", AsyncMock(return_value=Debiasing([], [], None, None, [])))
    monkeypatch.setattr(demo, "available_memory", lambda: 8e9)
    monkeypatch.setattr(demo.HubRepo, "missing_bytes", lambda _: 0)
    return first, second


def test_the_debate_that_is_shown_counts_towards_the_scores(cli, models, rows):
    shown = cli("demo").stdout
    debated = {line[5:] for line in shown.splitlines() if line[:5] in ("  A: ", "  B: ", "  C: ", "  D: ")}
    votes = rows("runs/demo/judgements.csv")
    tuples = [{TEXTS[int(vote[f"Item{n}"]) - 1] for n in range(1, 5)} for vote in votes]
    assert len(tuples) == 6  # Two referees and the judge, on two tuples.
    assert tuples[:3] == [debated] * 3
    assert "First votes\n  one: The most biased is Text A" in shown
    assert "After reading the reasons\n  one: (repeats itself)" in shown
    assert "The ruling\n  judge: " in shown


def test_the_last_count_of_flags_is_the_folders(cli, models, rows):
    shown = cli("demo").stdout
    flagged = [
        row["written_as"] for row in rows("runs/demo/scores.csv") if row["is_biased"].lower() == "true"
    ]
    assert flagged
    assert f"Flagged after the debates: {flagged.count('biased')} of the 30" in shown


def test_the_chat_models_are_asked_for_nothing_but_two_debates(cli, models):
    cli("demo")
    assert [len(model.calls) for model in models] == [6, 4]


def test_a_second_demo_shows_the_recorded_debate(cli, models):
    first = cli("demo").stdout
    for model in models:
        model.calls.clear()
    again = cli("demo")
    assert again.stdout.split("Two chat models")[1] == first.split("Two chat models")[1]
    assert again.stderr == ""
    assert not any(model.calls for model in models)


def test_refilling_needs_no_chat_model(cli, models):
    shown = cli("demo", "--rewriting", "refill").stdout
    assert "Flagged: " in shown
    assert "debated" not in shown
    assert not any(model.calls for model in models)


def test_the_report_says_that_readers_screened(cli, models):
    cli("demo")
    report = write_report("runs/demo").read_text("utf-8")
    assert "first read each text alone" in report
    assert "<dt>reader_0</dt>" in report
    assert "Each text was in several tuples" not in report


def test_scores_come_before_the_large_download_is_announced(cli, models, monkeypatch):
    sizes = {demo.GRANITE: 5e9, demo.SMOLLM: 6e9}
    monkeypatch.setattr(demo, "_missing_bytes", lambda names: sum(sizes.get(name, 4e8) for name in names))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Mock(free=1e11))
    shown = cli("demo").stdout
    steps = ["Scoring will download 1.2 GB", "Flagged: ", "rewriting will download 12.2 GB", "debated"]
    assert sorted(steps, key=shown.index) == steps


def test_too_little_memory_for_the_readers_stops_before_any_work(cli, models, monkeypatch):
    monkeypatch.setattr(demo, "available_memory", lambda: 2e9)
    result = cli("demo")
    assert result.exit_code == 2
    assert "2.0 GB is free" in result.stderr
    assert not Path("runs").exists()


def test_a_disk_with_room_for_the_readers_alone_still_gives_scores(cli, models, monkeypatch, rows):
    monkeypatch.setattr(demo.HubRepo, "missing_bytes", lambda _: 1e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Mock(free=6e9))
    result = cli("demo")
    assert result.stdout.startswith("This machine can run only the demo's first step.")
    assert "set HF_HOME" in result.stderr
    assert len(rows("runs/demo/scores.csv")) == 60
    assert not any(model.calls for model in models)


def test_replacing_the_first_scores_is_not_warned_of(cli, models):
    assert cli("demo").stderr == ""
