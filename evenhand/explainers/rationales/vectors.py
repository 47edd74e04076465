"""A vector for any word, from the word pieces of a pretrained model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import torch
from tokenizers import Tokenizer
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence

from evenhand.core.text import well_formed
from evenhand.explainers.encoder import Encoder

_WORDS_KEPT = 100_000


class Vectors:
    def __init__(self, tokenizer: Tokenizer, table: torch.Tensor) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self.table = table
        self.width = table.shape[1]
        self._vector = lru_cache(_WORDS_KEPT)(self._average_pieces)

    @classmethod
    def of(cls, name: str) -> Self:
        encoder = Encoder.with_new_head(name)
        table = encoder.network.get_input_embeddings().get_parameter("weight")
        return cls(encoder.tokenizer.backend_tokenizer, table.detach().cpu().half())

    def pad(self, texts: Sequence[Sequence[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each text's word vectors, and which of them are not padding. No words read as one blank."""
        rows = [torch.stack([self._vector(word) for word in words or [""]]) for words in texts]
        lengths, vectors = torch.tensor([len(row) for row in rows]), pad_sequence(rows, batch_first=True)
        return vectors, torch.arange(vectors.shape[1]) < lengths[:, None]

    def _average_pieces(self, word: str) -> torch.Tensor:
        pieces = self.tokenizer.encode(well_formed(word), add_special_tokens=False).ids
        return layer_norm(self.table[pieces].float().sum(0), [self.width])
