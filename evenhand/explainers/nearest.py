"""Labelling short phrases by the examples that they are nearest to."""

from collections.abc import Mapping, Sequence
from functools import cache

import torch
from torch.nn.functional import normalize

from evenhand.explainers.encoders import SentenceEncoder


class NearestLabel:
    """Compares phrases with each label's examples, by a sentence encoder. Examples are embedded once."""

    def __init__(self, name: str) -> None:
        self._encoder = SentenceEncoder(name)
        self._embed_examples = cache(self._embed)

    @torch.inference_mode()
    def label(
        self, phrases: Sequence[str], examples: Mapping[str, tuple[str, ...]], *, by_mean: bool = False
    ) -> list[tuple[str, float]]:
        """For each phrase, the label with the nearest example, or else the nearest mean, and that cosine."""
        vectors, groups = self._embed(phrases), [self._embed_examples(each) for each in examples.values()]
        if by_mean:
            groups = [normalize(group.mean(dim=0, keepdim=True)) for group in groups]
        cosines, places = torch.stack([(vectors @ group.T).amax(dim=1) for group in groups]).max(dim=0)
        labels = [list(examples)[place] for place in places.tolist()]
        return list(zip(labels, cosines.tolist(), strict=True))

    def _embed(self, phrases: Sequence[str]) -> torch.Tensor:
        return normalize(self._encoder.embed(phrases).float())
