"""The classifier's networks: two score words, for the attribute and for the task, and one predicts."""

import torch
from torch import Tensor, nn

WIDTH = 128
_DROPOUT = 0.3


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
