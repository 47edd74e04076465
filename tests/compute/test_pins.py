import re
from pathlib import Path

import pytest

import evenhand
from evenhand import UsageError
from evenhand.compute import sources
from evenhand.compute.pins import PINS
from evenhand.compute.sources import find_source
from evenhand.config.presets import local_panel

NAME = "HuggingFaceTB/SmolLM3-3B"
FIRST, SECOND = PINS[NAME]
NEWER = "c" * 40
MODEL_NAME = re.compile(r'"([\w-]+/[\w.-]*(?:bert|bart|t5|gpt|granite|lm|mpnet|qwen)[\w.-]*)"', re.IGNORECASE)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Puts a commit in an empty cache, as `main`."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def save(commit):
        folder = tmp_path / f"models--{NAME.replace('/', '--')}"
        for file, content in ("refs/main", commit), (f"snapshots/{commit}/config.json", "{}"):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(content)
        return folder / file

    return save


def test_every_default_model_is_pinned():
    package = Path(evenhand.__file__).parent
    files = [*package.rglob("*.py"), package / "data" / "presets.toml"]
    texts = [file.read_text("utf-8") for file in files if file.name != "pins.py"]
    assert {name for text in texts for name in MODEL_NAME.findall(text)} == set(PINS)


@pytest.mark.parametrize("commit", [FIRST, SECOND])
def test_a_newer_upload_is_used_only_when_asked_for(save, commit):
    save(commit)
    save(NEWER)
    assert find_source(NAME, None).fingerprint == f"{NAME}@{commit}"
    assert find_source(NAME, "main").fingerprint == f"{NAME}@{NEWER}"


@pytest.mark.parametrize(("served", "used"), [([FIRST, SECOND], FIRST), ([SECOND], SECOND)])
def test_the_first_commit_that_is_served_is_downloaded(save, monkeypatch, served, used):
    def download(name, file, revision):
        if revision not in served:
            raise UsageError("Not found")
        return save(revision)

    monkeypatch.setattr(sources, "download_from_hub", download)
    assert find_source(NAME, None).fingerprint == f"{NAME}@{used}"


def test_a_missing_pin_is_named(save):
    save(NEWER)
    with pytest.raises(UsageError, match=FIRST):
        find_source(NAME, None).fetch()


@pytest.mark.parametrize("name", PINS)
def test_the_manual_gives_each_models_revision_and_licence(name):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    [row] = (line for line in manual.splitlines() if line.startswith(f"| `{name}` |"))
    *_, revisions, licence = row.strip("| ").split(" | ")
    assert re.findall("`(.*?)`", revisions) == [commit[:7] for commit in PINS[name]]
    assert licence


@pytest.mark.parametrize("bias", ["political", "gender", "race", "religion", "prejudice against old people"])
def test_the_commercial_preset_has_no_model_that_the_manual_marks(bias):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    marked = set(re.findall(r"^\| `(\S+)` \|.* † \|$", manual, re.MULTILINE))
    assert {reader.reader.model.name for reader in local_panel(bias, "quick").referees} <= marked
    assert not {reader.reader.model.name for reader in local_panel(bias, "commercial").referees} & marked
