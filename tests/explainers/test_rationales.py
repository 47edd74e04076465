from copy import deepcopy

import pytest
import torch
from biographies import TEXT

from evenhand import Manner
from evenhand.explainers.rationales.classifier import RationaleClassifier
from evenhand.explainers.rationales.reasons import Correction, unmarked

UPDATES = ["heuristic", "gradient"]


@pytest.fixture(scope="module")
def model(classifier):
    return RationaleClassifier.load(classifier)


def correct(model, before, manner=None, **marks):
    labels = tuple(marks.get(word, "NA") for word in before.words)
    return model.correct(Correction(before=before, marks=labels, manner=manner or Manner()))


def test_it_predicts_from_the_work_and_flags_the_person(model):
    [reasons] = model.read([TEXT])
    assert (reasons.label, len(reasons.selected)) == ("surgeon", 4) and "scalpel" in reasons.rationale
    assert {reasons.words[place] for place in reasons.revealing} == {"Ada", "she", "her"}
    assert set(reasons.selected).isdisjoint(reasons.revealing)


def test_an_unselected_word_cannot_reach_the_predictor(model):
    [reasons] = model.read([TEXT])

    def predicted_with(word, places):
        words = tuple(word if place in places else own for place, own in enumerate(reasons.words))
        changed = reasons.model_copy(update={"words": words})
        return model.correct(Correction(before=changed, marks=unmarked(words))).probabilities

    assert (
        predicted_with("bedside", set(range(len(reasons.words))) - set(reasons.selected))
        == reasons.probabilities
    )
    assert predicted_with("bedside", reasons.selected) != reasons.probabilities


def test_a_text_reads_the_same_in_any_batch(model):
    alone, together = model.read([TEXT])[0], model.read([TEXT * 5, "...", TEXT])[2]
    assert together.usefulness == pytest.approx(alone.usefulness, abs=1e-4)
    assert together.probabilities == pytest.approx(alone.probabilities, abs=1e-4)


@pytest.mark.parametrize("update", UPDATES)
def test_a_struck_word_gives_way_to_another_and_no_weight_changes(model, update):
    [before], weights = model.read([TEXT]), deepcopy(model.networks.state_dict())
    after = correct(model, before, Manner(update=update), scalpel="High")
    assert "scalpel" not in after.rationale and len(after.selected) == len(before.selected)
    assert after.probabilities["surgeon"] < before.probabilities["surgeon"]
    assert all(torch.equal(weights[name], now) for name, now in model.networks.state_dict().items())
    assert "scalpel" in correct(model, after, Manner(update=update), scalpel="Low").rationale


def test_only_the_gradient_update_moves_usefulness(model):
    [before] = model.read([TEXT])
    place = before.words.index("scalpel")
    heuristic, gradient = (correct(model, before, Manner(update=each), scalpel="High") for each in UPDATES)
    assert gradient.usefulness[place] < heuristic.usefulness[place] == before.usefulness[place]


def test_alpha_is_the_share_of_the_old_score(model):
    [before] = model.read([TEXT])
    after = correct(model, before, Manner(alpha=0.7), Ada="Low", Lind="High")
    assert after.bias[:2] == pytest.approx([0.7 * before.bias[0], 0.7 * before.bias[1] + 0.3], abs=1e-4)
    assert after.bias[2:] == before.bias[2:]


@pytest.mark.parametrize("update", UPDATES)
def test_constrained_feedback_never_changes_the_prediction(model, update):
    changed = 0
    for before in model.read([TEXT, TEXT.replace("scalpel", "bedside")]):
        marks = dict.fromkeys(before.words, "High")
        changed += correct(model, before, Manner(update=update), **marks).label != before.label
        held = correct(model, before, Manner(update=update, constrained=True), **marks)
        assert held.label == before.label and len(held.held) == len(held.selected) < len(before.selected)
        assert model.predict([held.rationale])[0] == pytest.approx(held.probabilities, abs=1e-4)
    assert changed
