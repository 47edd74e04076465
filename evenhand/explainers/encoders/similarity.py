"""How alike two texts are, by the cosine of their mean token states."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cosine_similarity
from transformers import AutoModel

from evenhand.explainers.encoder import Encoder


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        self.encoder, _ = Encoder.load(name, AutoModel, "Use a sentence encoder such as all-MiniLM-L6-v2.")

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """A vector for each text, over all of its windows."""
        windows = [self.encoder.windows(text) for text in texts]
        tokens, mask = self.encoder.pad([window for each in windows for window in each])
        states = self.encoder.read(mask, input_ids=tokens).last_hidden_state
        sums = (states * mask[..., None]).sum(dim=1)  # A cosine takes no notice of length.
        return torch.stack([part.sum(dim=0) for part in sums.split([len(each) for each in windows])])

    @torch.inference_mode()
    def similarities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        firsts, seconds = zip(*pairs, strict=True)
        return cosine_similarity(self.embed(firsts), self.embed(seconds)).tolist()
