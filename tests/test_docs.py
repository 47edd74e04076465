"""The code in the docs runs as written."""

import re
import runpy
from pathlib import Path

import manual
import pytest
from manual import PAGES, ROOT

from evenhand import Transcript, annotate_sync
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(12)


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(manual.blocks(page, language))
    ]


def queries_in_commands():
    found = manual.shell_commands("".join(manual.blocks(ROOT / "docs" / "transcript.md", "sh")))
    return [pytest.param(words[-1], id="sqlite3") for words in found if words[0] == "sqlite3"]


@pytest.mark.parametrize("code", blocks("python"))
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sentences.csv").write_text("\n".join(["text", *PLANTED.texts]))
    with FakeProvider(PLANTED) as provider:
        exec(code.replace("http://localhost:8000/v1", provider.url), {"__name__": "__main__"})


def test_the_first_program_prints_what_the_framework_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "framework.md"
    exec(manual.blocks(page, "python")[0], {"__name__": "__main__"})
    assert capsys.readouterr().out == manual.blocks(page, "text")[0]


@pytest.mark.parametrize("code", blocks("toml"))
def test_toml(code, tmp_path):
    (tmp_path / "panel.toml").write_text(code)
    assert Config.load(tmp_path / "panel.toml").panel().referees


@pytest.mark.parametrize("code", [*blocks("sql"), *queries_in_commands()])
def test_sql(code, tmp_path):
    annotate_sync(PLANTED.texts, "political", model=ScriptedModel(PLANTED), out=tmp_path)
    with Transcript(tmp_path) as transcript:
        assert transcript.query(code)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The ids that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_to_sections(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", prose(page))
    lost = [(file, name) for file, name in links if name not in anchors(page.parent / (file or page.name))]
    assert lost == []


@pytest.mark.parametrize("page", [*filter(manual.commands, PAGES)], ids=lambda page: page.stem)
def test_commands_parse(page):
    """tests/test_commands.py also runs them, but for the few that it lists."""
    assert all(map(manual.parse, manual.commands(page)))


def test_the_modules_that_the_architecture_names_exist():
    modules = re.findall(r"`(\w+/[\w/]+\.py)`", prose(ROOT / "docs" / "architecture.md"))
    assert modules
    assert [module for module in modules if not (ROOT / "evenhand" / module).exists()] == []


def test_the_reference_is_up_to_date():
    folder = ROOT / "docs" / "reference"
    for name, page in runpy.run_path(str(folder / "build.py"))["PAGES"].items():
        assert (folder / name).read_text(encoding="utf-8") == page(), "Run `make docs`."
