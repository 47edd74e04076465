from evenhand.agents.rewriting.checker import LOGICIAN
from evenhand.config.presets import local_checker, zero_shot_explainer


def test_the_checker_shares_the_zero_shot_explainers_model():
    explainer = zero_shot_explainer("political")
    [model] = (model for model in explainer.models if model.name == LOGICIAN)
    assert local_checker(explainer).claim_reader.model is model
