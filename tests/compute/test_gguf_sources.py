import pytest

from evenhand import UsageError
from evenhand.compute import sources
from evenhand.compute.sources import GgufFile, GgufRepo, find_gguf

FILES = ["README.md", "m-Q8_0.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf", "m-F16-00001-of-00002.gguf"]
COMMIT = "c" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    def download(repository, file, revision, advance):
        folder = tmp_path / "models--owner--m-GGUF"
        for path, content in (folder / "refs" / "main", COMMIT), (folder / "snapshots" / COMMIT / file, ""):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return path

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(sources, "list_files", lambda *_: dict.fromkeys(FILES, 1))
    monkeypatch.setattr(sources, "download_from_hub", download)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("models/m.gguf", GgufFile),
        ("owner/m-GGUF", GgufRepo),
        ("owner/m:Q8_0", GgufRepo),
        ("owner/m", type(None)),
    ],
)
def test_a_name_says_what_it_is(name, kind):
    assert isinstance(find_gguf(name, None), kind)


@pytest.mark.parametrize(("tag", "file"), [("", "m-Q4_K_M.gguf"), (":q8_0", "m-Q8_0.gguf")])
def test_a_tag_picks_the_file_and_the_cache_then_serves_it(hub, monkeypatch, tag, file):
    assert find_gguf(f"owner/m-GGUF{tag}", None).fetch().name == file
    monkeypatch.delattr(sources, "list_files")
    assert find_gguf(f"owner/m-GGUF{tag}", None).fingerprint == f"owner/m-GGUF@{COMMIT}:{file}"


def test_an_unknown_tag_lists_the_files(hub):
    with pytest.raises(UsageError, match="m-Q8_0"):
        find_gguf("owner/m-GGUF:F16", None).fetch()


@pytest.mark.parametrize(("tag", "file"), [("F16", "model.f16.gguf"), ("BF16", "m-BF16.gguf")])
def test_a_tag_is_not_found_inside_another(hub, monkeypatch, tag, file):
    monkeypatch.setattr(sources, "list_files", lambda *_: {"m-BF16.gguf": 1, "model.f16.gguf": 1})
    assert find_gguf(f"owner/m-GGUF:{tag}", None).fetch().name == file
