import pytest

from evenhand import UsageError
from evenhand.config import plugins
from evenhand.config.presets import choose_chat, local_panel
from evenhand.testing import ScriptedModel


def test_an_unknown_preset_is_told_the_known_ones():
    with pytest.raises(UsageError, match="use quick or best or commercial or chat"):
        local_panel("political", "fastest")


def test_the_chat_preset_has_two_chat_referees_and_a_reader():
    panel = local_panel("political", "chat")
    assert [referee.name for referee in panel.comparers] == ["granite", "smollm"]
    assert [referee.name for referee in panel.readers] == ["deberta"]


def test_a_model_and_a_config_cannot_both_choose():
    with pytest.raises(UsageError, match="only one of a model and a config"):
        choose_chat(ScriptedModel([]), "panel.toml")


def test_a_protocol_must_be_async():
    with pytest.raises(UsageError, match="async def"):
        plugins.load_protocol(lambda talk, lineup, panel: [])
