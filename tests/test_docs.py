"""The code in the docs runs as written."""

import re
from pathlib import Path

import pytest

from evenhand import Transcript, annotate_sync
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel
from evenhand.workflows.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
