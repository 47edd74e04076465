"""From token saliency in windows to an explanation of a whole text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from evenhand.explainers.encoder import Encoder, Window, log_odds
from evenhand.explainers.words import Explanation, Word, word_spans

Method = Callable[[Encoder, Sequence[Window]], tuple[torch.Tensor, torch.Tensor]]


class Scored(NamedTuple):
    window: Window
    probability: float
    saliency: NDArray[np.float64]


def score_windows(encoder: Encoder, method: Method, windows: Sequence[Window]) -> list[Scored]:
    logits, saliency = (tensor.detach().cpu().double() for tensor in method(encoder, windows))
    return list(map(Scored, windows, log_odds(logits).sigmoid().tolist(), saliency.numpy()))


def combine(text: str, windows: Sequence[Scored]) -> Explanation:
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
