import pytest

from evenhand import UsageError
from evenhand.agents.kinds import KINDS
from evenhand.config.presets import choose_chat, local_panel, references
from evenhand.config.schema import Config


def test_the_default_chat_model_is_granite():
    assert choose_chat(None, None).model.name == "ibm-granite/granite-3.3-2b-instruct"


def readers(bias, preset):
    return [referee.name for referee in local_panel(bias, preset).readers]


def test_a_kind_of_bias_has_its_own_readers():
    assert readers("gender", "quick") == ["deberta_xsmall", "deberta", "deberta_large"]


def test_every_reference_sentence_of_a_kind_is_used():
    assert len(references("political")) == 61


@pytest.mark.parametrize("bias", [*KINDS, "prejudice against old people"])
def test_best_adds_a_language_model_to_quick(bias):
    assert set(readers(bias, "best")) >= {*readers(bias, "quick"), "smollm"}


def test_reasoning_effort_for_a_local_model_is_refused(tmp_path):
    config = tmp_path / "panel.toml"
    config.write_text(
        '[local.small]\nname = "owner/small"\n[[referees]]\nmodel = "small"\nreasoning_effort = "low"'
    )
    with pytest.raises(UsageError, match="reasoning_effort has no effect"):
        Config.load(config).panel()
