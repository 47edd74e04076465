import json
import subprocess
import sys

import huggingface_hub
import pytest
from structlog.testing import capture_logs

from evenhand.compute.sources import HubRepo, find_source
from evenhand.core.calls import Call
from evenhand.core.errors import UsageError
from evenhand.core.models import Report
from evenhand.models.local import LocalModel


@pytest.fixture
def folder(tmp_path):
    config = {"model_type": "bert", "architectures": ["BertForMaskedLM"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.safetensors").write_text("weights")
    return tmp_path


@pytest.fixture
def empty_cache_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path


@pytest.fixture
def snapshot(empty_cache_offline):
    repo = empty_cache_offline / "models--some--model"
    snapshot = repo / "snapshots" / ("c" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text(snapshot.name)
    return snapshot


def test_a_recorded_run_never_imports_torch(folder):
    script = f"""
import asyncio, sys
from evenhand.models.local import LocalModel
model = LocalModel({str(folder)!r})
asyncio.run(model.identify())
asyncio.run(model.close())
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_a_folders_fingerprint_follows_its_weights(folder):
    before = await LocalModel(folder).identify()
    (folder / "README.md").write_text("Notes")
    assert await LocalModel(folder).identify() == before
    (folder / "model.safetensors").write_text("retrained")
    assert await LocalModel(folder).identify() != before


async def test_a_missing_folder_names_the_fix(tmp_path):
    with pytest.raises(UsageError, match="save_pretrained"):
        await LocalModel(tmp_path / "missing").identify()


async def test_an_unsupported_architecture_names_the_fix(folder):
    with pytest.raises(UsageError, match=r"BertForMaskedLM.*Use an NLI classifier"):
        await LocalModel(folder).complete(Call([{"role": "user", "content": "Hello"}]), Report())


async def test_a_cached_model_is_identified_offline(snapshot):
    assert await LocalModel("some/model").identify() == f"some/model@{snapshot.name}"


async def test_no_network_names_the_fix(empty_cache_offline):
    with pytest.raises(UsageError, match="HF_HUB_OFFLINE is set"):
        await LocalModel("some/model").identify()


def test_a_download_is_announced_and_takes_only_safe_files(snapshot, monkeypatch):
    files = {"model.safetensors": 990e6, "pytorch_model.bin": 990e6, "modeling.py": 9, "tokenizer.json": 9}
    listing = [huggingface_hub.RepoFile(path=path, size=size, oid="") for path, size in files.items()]
    fetched = []
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub, "list_repo_tree", lambda *_, **__: listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, file, **__: fetched.append(file) or "")
    with capture_logs() as logs:
        HubRepo("some/model", None).fetch()
    assert [log["event"] for log in logs] == ["Downloading some/model (990 MB); this happens once"]
    assert fetched == ["tokenizer.json", "model.safetensors"]


def test_a_folder_has_no_revision(tmp_path):
    with pytest.raises(UsageError, match="Leave the revision out"):
        find_source(str(tmp_path), "main")
