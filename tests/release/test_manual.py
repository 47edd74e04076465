"""The names, commands, configs and programs that the latest release's manual shows still work."""

import json
import runpy
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest
from release import command_listing
from release.reading import STORED

from evenhand import Transcript, UsageError, annotate_sync
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

MANUAL = json.loads((STORED / "manual.json").read_text())
CONFIG = STORED / "config.toml"
on_latest_folders = pytest.mark.parametrize("release", ["9f408c6"])


class Length(dict):
    __missing__ = staticmethod(len)


@pytest.fixture
def examples(tmp_path):
    # Not monkeypatch, which is undone after `copy` and would put its toy models back on the path.
    with chdir(tmp_path), patch.object(sys, "path", [*sys.path]):
        for name, text in MANUAL["examples"].items():
            Path(name).write_text(text, "utf-8")
        yield


@pytest.fixture
def provider():
    def answer(body):
        if "tools" in body:
            return "It is Canberra."
        if "loaded wording" in str(body["messages"]):
            return json.dumps({"reason": "", "loaded": True})
        return PlantedOrder(Length())(body)

    with FakeProvider(answer) as provider:
        yield provider


@pytest.mark.parametrize("module", MANUAL["names"])
def test_every_name_is_still_exported(module):
    assert set(MANUAL["names"][module]) - set(import_module(module).__all__) == set()


def test_every_command_and_flag_is_still_accepted():
    released = (STORED / "commands.txt").read_text()

    assert command_listing.breaking_changes(released, command_listing.listing()) == []


@pytest.mark.parametrize(
    ("today", "breaks"),
    [
        ("run: #1! --fast --to=csv --to=tsv --new=", False),
        ("walk: #1! --fast --to=csv", True),
        ("run: #1! --to=csv", True),
        ("run: #1! --fast --to=tsv", True),
        ("run: #1! --fast --to=csv --new=!", True),
    ],
)
def test_which_changes_to_a_command_count_as_breaking(today, breaks):
    assert bool(command_listing.breaking_changes("run: #1! --fast --to=csv", today)) == breaks


@pytest.mark.parametrize("block", MANUAL["python"])
def test_a_program_in_a_guide_runs(block, examples, provider):
    exec(MANUAL["python"][block].replace("http://localhost:8000/v1", provider.url), {"__name__": "__main__"})


@pytest.mark.parametrize(
    "name", ["autogen_seat.py", "fact_checker.py", "own_workflow.py", "politeness.py", "skeptics.py"]
)
def test_an_example_runs(name, examples, provider, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, "m", provider.url])

    runpy.run_path(name, run_name="__main__")

    assert provider.answered > 0


@on_latest_folders
def test_the_example_that_reads_a_run_reads_a_stored_one(copy, examples, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["audit_with_pandas.py", "annotate_quorum"])

    runpy.run_path("audit_with_pandas.py", run_name="__main__")

    assert "differed in" in capsys.readouterr().out


@pytest.mark.models
def test_the_example_that_subclasses_a_role_runs(examples, capsys):
    runpy.run_path("own_substituter.py", run_name="__main__")

    assert capsys.readouterr().out == "She praised her team.\n"


@pytest.mark.parametrize("block", MANUAL["sql"])
def test_a_query_in_a_guide_finds_rows(block, tmp_path):
    planted = PlantedOrder.normal(12)
    annotate_sync(planted.texts, "political", model=ScriptedModel(planted), out=tmp_path)

    with Transcript(tmp_path) as transcript:
        assert transcript.query(MANUAL["sql"][block])


@on_latest_folders
@pytest.mark.parametrize(
    "config",
    [CONFIG.read_text(), MANUAL["examples"]["mixed_panel.toml"], *MANUAL["toml"].values()],
    ids=["every key", "mixed_panel", *MANUAL["toml"]],
)
def test_a_config_is_still_accepted(config, copy, examples):
    Path("panel.toml").write_text(config)

    assert Config.load("panel.toml").panel().referees


@on_latest_folders
def test_an_unknown_config_key_is_an_error(copy):
    """Otherwise a key could be dropped without failing the test above."""
    Path("unknown.toml").write_text(CONFIG.read_text().replace("rpm =", "per_minute ="))

    with pytest.raises(UsageError, match="per_minute"):
        Config.load("unknown.toml")
