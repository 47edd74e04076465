"""The classifier's networks: two score words, for the attribute and for the task, and one predicts.

They read a vector for each word, made from the word pieces of a pretrained model.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence

from evenhand.core.text import well_formed
from evenhand.explainers.encoder import Encoder

_WORDS_KEPT = 100_000
WIDTH = 128
_DROPOUT = 0.3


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


def word_network(inputs: int, outputs: int) -> nn.Sequential:
    """A small network that scores each word without its context."""
    return nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class BiLSTM(nn.Module):
    """Two one-way LSTMs, so that padding reaches no word. Packing would too, at several times the cost."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, WIDTH))
        self.onward, self.backward = (nn.LSTM(WIDTH, WIDTH // 2, batch_first=True) for _ in range(2))

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        words = self.narrow(vectors)
        mirror = (present.sum(1, keepdim=True) - 1 - torch.arange(present.shape[1])) % present.shape[1]
        mirror = mirror[..., None]
        backward = self.backward(words.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return torch.cat([self.onward(words)[0], backward], 2) + words.tanh()  # type: ignore[no-any-return]


class BiasExtractor(nn.Module):
    """Scores how surely each word, read alone, tells the group.

    One that reads in context can stop at the first pronoun, and leave the names for the task to use.
    """

    def __init__(self, inputs: int, groups: int) -> None:
        super().__init__()
        self.guess = word_network(inputs, groups)

    def forward(self, vectors: Tensor) -> Tensor:
        chances: Tensor = self.guess(vectors).softmax(-1)
        blind = 1 / chances.shape[-1]
        return ((chances.amax(-1) - blind) / (1 - blind)).clamp(0, 1)


class TaskExtractor(nn.Module):
    """Scores words for usefulness and bias from one hidden state, so that changing one moves the other."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.states = BiLSTM(inputs)
        self.heads = nn.Linear(WIDTH, 2)

    def read_out(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's log-odds of being useful, and of being revealing."""
        usefulness, bias = self.heads(states).unbind(-1)
        return usefulness, bias


class Predictor(nn.Module):
    """Predicts the label from the selected words alone, without even their positions in the text."""

    def __init__(self, inputs: int, labels: int) -> None:
        super().__init__()
        self.states = BiLSTM(inputs)
        self.decide = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(WIDTH, labels))

    def summarise(self, vectors: Tensor, present: Tensor) -> Tensor:
        states: Tensor = self.states(vectors, present)
        return states.masked_fill(~present[..., None], -torch.inf).amax(1)


class Networks(nn.Module):
    def __init__(self, inputs: int, labels: int, groups: int) -> None:
        super().__init__()
        self.bias = BiasExtractor(inputs, groups)
        self.task = TaskExtractor(inputs)
        self.predictor = Predictor(inputs, labels)


def energy(task: Tensor) -> Tensor:
    """The energy penalty of He et al. (2022) on a word's chance of being selected."""
    return -torch.log1p(-task.clamp(max=1 - 1e-6))
