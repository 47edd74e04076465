import asyncio

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from evenhand.explainers.encoder import Encoder, Window
from evenhand.explainers.saliency import ScoredWindow, combine
from evenhand.explainers.service import Service
from evenhand.explainers.words import word_spans

METHODS = [("gradient", None), ("gradcam", 1), ("integrated", None)]


@pytest.mark.parametrize("layer", [-1, 1])
@pytest.mark.parametrize("text", ["the mayor passed the vile plan", "a senator delayed the annual plan"])
async def test_grad_cam_follows_the_papers_equations(trained, text, layer):
    """Independently: raising a feature a hair at every token moves the logit by the sum of its gradients."""
    network = AutoModelForSequenceClassification.from_pretrained(trained).double()
    inputs = AutoTokenizer.from_pretrained(trained)(text, return_tensors="pt")
    with torch.no_grad():
        output = network(**inputs, output_hidden_states=True)
        maps, label = output.hidden_states[layer], output.logits.argmax()

        def logit(states):
            for block in network.bert.encoder.layer[layer % 3 :]:
                states = block(states)
            return network.classifier(network.bert.pooler(states))[0, label]

        weights = torch.stack(
            [
                (logit(maps + step) - logit(maps - step)) / 2e-6 / maps.shape[1]
                for step in 1e-6 * torch.eye(32)
            ]
        )
    expected = (maps[0] @ weights).relu()[1:-1]
    explanation = await Service(str(trained), "gradcam", layer).explain(text)
    assert expected.max() > 0
    assert [word.saliency for word in explanation.words] == pytest.approx(expected / expected.max(), abs=2e-3)


@pytest.mark.parametrize("method", ["gradient", "integrated"])
async def test_the_word_that_decides_comes_first(trained, method):
    explanation = await Service(str(trained), method, None).explain("The court praised the Reckless plan.")
    assert explanation.is_biased and explanation.ranked()[0].word == "Reckless"
    assert "the" not in [word.plain for word in explanation.ranked()]


async def test_words_are_whole_and_offsets_are_the_texts_own(trained):
    text = "  İ Deregulated, far-right [SEP] plan’s"  # noqa: RUF001
    words = (await Service(str(trained), "gradient", None).explain(text)).words
    assert [word.plain for word in words[1:]] == ["deregulated", "far-right", "sep", "plan's"]
    assert all(text[word.start : word.end] == word.word and word.saliency > 0 for word in words)


@pytest.mark.parametrize(("method", "layer"), METHODS)
async def test_batched_results_equal_single_ones(trained, method, layer):
    service = Service(str(trained), method, layer)
    texts = ["the mayor passed the vile plan" + " plan" * extra for extra in range(12, 18)]
    together = await asyncio.gather(*map(service.explain, texts))
    for text, batched in zip(texts, together, strict=True):
        alone = await service.explain(text)
        assert batched.probability == pytest.approx(alone.probability, abs=1e-3)
        assert [w.saliency for w in batched.words] == pytest.approx(
            [w.saliency for w in alone.words], abs=2e-3
        )


async def test_a_long_text_is_read_to_its_end(trained):
    text = "the union reviewed the annual plan. " * 20
    windows = Encoder.trained(str(trained)).windows(text)
    assert max(len(window.tokens) for window in windows) == 32
    assert {span for window in windows for span in window.spans} >= set(word_spans(text))
    assert len((await Service(str(trained), "gradient", None).explain(text)).words) == 120


def test_the_most_biased_window_decides():
    calm = ScoredWindow(Window([], [(0, 0), (0, 4), (5, 9)]), 0.2, np.array([99.0, 50.0, 25.0]))
    loud = ScoredWindow(Window([], [(0, 0), (5, 9), (10, 12), (12, 14)]), 0.8, np.array([9.0, 1.0, 0.5, 2.0]))
    explanation = combine("calm then vile", [calm, loud])
    assert explanation.probability == 0.8
    assert [word.saliency for word in explanation.words] == [0.25, 0.5, 1]


async def test_a_text_without_words(trained):
    assert (await Service(str(trained), "gradient", None).explain("?!")).words == ()
