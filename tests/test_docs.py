"""The code in the docs runs as written."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from evenhand import Transcript, annotate_sync
from evenhand.cli import app
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples" / "README.md"])
PLANTED = PlantedOrder.normal(12)


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sentences.csv").write_text("\n".join(["text", *PLANTED.texts]))
    with FakeProvider(PLANTED) as provider:
        exec(code.replace("http://localhost:8000/v1", provider.url), {"__name__": "__main__"})


@pytest.mark.parametrize("code", blocks("toml"))
def test_toml(code, tmp_path):
    (tmp_path / "panel.toml").write_text(code)
    assert Config.load(tmp_path / "panel.toml").panel().referees


@pytest.mark.parametrize("code", blocks("sql"))
def test_sql(code, tmp_path):
    annotate_sync(PLANTED.texts, "political", model=ScriptedModel(PLANTED), out=tmp_path)
    with Transcript(tmp_path) as transcript:
        assert transcript.query(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("code", [block for block in blocks("sh") if "evenhand " in block.values[0]])
def test_commands_parse(code):
    """tests/test_guide.py runs those of the study guide in full."""
    for line in re.findall(r"^(?:\S*/)?evenhand (.*)", code, re.MULTILINE):
        command, words = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("evenhand", words[: words.index(">")] if ">" in words else words).params


def test_the_reference_is_up_to_date():
    folder = ROOT / "docs" / "reference"
    for name, page in runpy.run_path(str(folder / "build.py"))["PAGES"].items():
        assert (folder / name).read_text(encoding="utf-8") == page(), "Run `make docs`."
