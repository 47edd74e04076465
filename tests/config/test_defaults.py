from evenhand.config.presets import choose_chat, local_panel
from evenhand.core.versions import EARLIER, LATEST, using

OLD_PRESETS = """
models = { old = "old/reader" }
presets = { quick = ["old"] }
kinds = {}
other = { old = [{ answers = ["Old wording."] }] }
"""


def test_a_folder_keeps_its_default_chat_model():
    assert choose_chat(None, None).model.name == "ibm-granite/granite-3.3-2b-instruct"
    with using({}):
        assert choose_chat(None, None).model.name == "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def test_a_folder_keeps_its_presets(monkeypatch, tmp_path):
    (file := tmp_path / "presets_1.toml").write_text(OLD_PRESETS)
    monkeypatch.setitem(LATEST, "presets", 2)
    monkeypatch.setitem(EARLIER, ("presets", 1), {"file": file})
    assert len(local_panel("gender").readers) == 3
    with using({}):
        [referee] = local_panel("gender").readers
    assert referee.reader.model.name == "old/reader"
    assert referee.reader.wordings[0].answers == ["Old wording."]
