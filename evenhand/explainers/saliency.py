"""Saliency: a score for each token in a batch of windows, and from those an explanation of a whole text."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder, Window, log_odds
from evenhand.explainers.words import Explanation, Word, word_spans

_STEPS = 20
Method = Callable[[Encoder, Sequence[Window]], tuple[Tensor, Tensor]]
"""A saliency method. It returns a batch's logits, and a score for each token."""


def grad_cam(encoder: Encoder, windows: Sequence[Window], layer: int) -> tuple[Tensor, Tensor]:
    """UMAD's equations 1 and 2, for the predicted label. The paper's layer is the last, -1."""
    output, mask = _forward(encoder, windows)
    activations = _states(output, layer)
    [gradients] = torch.autograd.grad(output.logits.max(dim=1).values.sum(), activations)
    weights = (gradients * mask[..., None]).sum(dim=1, keepdim=True) / mask.sum(dim=1)[:, None, None]
    return output.logits, (weights * activations).sum(dim=2).relu()


def gradient_norm(encoder: Encoder, windows: Sequence[Window], layer: int) -> tuple[Tensor, Tensor]:
    """How far a nudge to each token's state can move the log-odds. Layer 0 is the embeddings."""
    output, _ = _forward(encoder, windows)
    [gradients] = torch.autograd.grad(log_odds(output.logits).sum(), _states(output, layer))
    return output.logits, gradients.norm(dim=2)


def integrated_gradients(encoder: Encoder, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
    """Each token's push towards "biased", on the way from a text of nothing but padding."""
    from captum.attr import IntegratedGradients

    tokens, mask = encoder.pad(windows)
    special = torch.isin(tokens, torch.tensor(encoder.tokenizer.all_special_ids, device=tokens.device))
    embed = encoder.network.get_input_embeddings()

    def logits(embeddings: Tensor, mask: Tensor) -> Any:
        return encoder.read(mask, inputs_embeds=embeddings).logits

    attributions = IntegratedGradients(lambda *inputs: log_odds(logits(*inputs))).attribute(
        embed(tokens),
        baselines=embed(tokens.where(special, encoder.tokenizer.pad_token_id)),
        additional_forward_args=(mask,),
        n_steps=_STEPS,
        internal_batch_size=len(windows),
    )
    return logits(embed(tokens), mask), attributions.sum(dim=2).relu()


def _forward(encoder: Encoder, windows: Sequence[Window]) -> tuple[Any, Tensor]:
    tokens, mask = encoder.pad(windows)
    embeddings = encoder.network.get_input_embeddings()(tokens).requires_grad_()
    return encoder.read(mask, inputs_embeds=embeddings, output_hidden_states=True), mask


def _states(output: Any, layer: int) -> Any:
    if not -len(output.hidden_states) <= layer < len(output.hidden_states):
        raise UsageError(f"The explainer has no layer {layer}; use 0 to {len(output.hidden_states) - 1}.")
    return output.hidden_states[layer]


class ScoredWindow(NamedTuple):
    """A window, its probability of being biased, and each token's saliency."""

    window: Window
    probability: float
    saliency: NDArray[np.float64]


def score_windows(encoder: Encoder, method: Method, windows: Sequence[Window]) -> list[ScoredWindow]:
    logits, saliency = (tensor.detach().cpu().double() for tensor in method(encoder, windows))
    return list(map(ScoredWindow, windows, log_odds(logits).sigmoid().tolist(), saliency.numpy()))


def combine(text: str, windows: Sequence[ScoredWindow]) -> Explanation:
    """Explain a text by its most biased window's probability, and each word's most salient token."""
    by_character = np.zeros(len(text))
    for window, probability, saliency in windows:
        scores = [
            (span, score) for span, score in zip(window.spans, saliency, strict=False) if span[0] < span[1]
        ]
        peak = max((score for _, score in scores), default=0.0)
        for (start, end), score in scores if peak else ():
            # Gradients are on another scale in each window, so windows are weighed by their probability.
            by_character[start:end] = by_character[start:end].clip(min=probability * score / peak)
    spans = word_spans(text)
    totals = [by_character[start:end].max() for start, end in spans]
    peak = max(totals, default=0.0) or 1.0
    words = (
        Word(word=text[start:end], start=start, end=end, saliency=round(total / peak, 4))
        for (start, end), total in zip(spans, totals, strict=True)
    )
    return Explanation(
        probability=round(max(scored.probability for scored in windows), 4), words=tuple(words)
    )
