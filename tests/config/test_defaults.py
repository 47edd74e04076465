import pytest

from evenhand.agents.kinds import KINDS
from evenhand.config.presets import choose_chat, local_panel
from evenhand.core.versions import using
from evenhand.workflows.annotation.calibration import references


def test_a_folder_keeps_its_default_chat_model():
    assert choose_chat(None, None).model.name == "ibm-granite/granite-3.3-2b-instruct"
    with using({}):
        assert choose_chat(None, None).model.name == "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def readers(bias, preset):
    return [referee.name for referee in local_panel(bias, preset).readers]


def test_a_folder_keeps_its_presets():
    assert readers("gender", "quick") == ["deberta_xsmall", "deberta", "deberta_large"]
    with using({}):
        assert readers("gender", "quick") == ["deberta", "bart", "flan"]


def test_a_folder_keeps_its_reference_sentences():
    assert len(references("political")) == 61
    with using({}):
        assert len(references("political")) == 33


@pytest.mark.parametrize("bias", [*KINDS, "prejudice against old people"])
def test_best_adds_a_language_model_to_quick(bias):
    assert set(readers(bias, "best")) >= {*readers(bias, "quick"), "smollm"}
