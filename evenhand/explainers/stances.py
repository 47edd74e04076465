"""A small encoder, adapted to tell which words a piece of feedback passes judgement on, and how."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, get_linear_schedule_with_warmup

from evenhand.explainers.encoder import Encoder
from evenhand.explainers.words import word_spans

Cued = tuple[str, Sequence[int]]
"""A piece of feedback, and a number from 0 to 2 for each word, which says what else is known of it."""

_LAYERS, _RANK, _CUES, _STANCES = 10, 8, 3, 3
_RATE, _WARM_UP = 2e-3, 20
_IMPORTANCE = (2.0, 2.0, 1.0)
"""Of each stance in the loss. Most words have the last."""


class StanceNetwork(nn.Module):
    """Low-rank changes to a frozen encoder's layers, a vector for each cue, and a head.

    Its state holds only these, which take about a megabyte.
    """

    def __init__(self, name: str, weights: Path | None = None) -> None:
        super().__init__()
        self._encoder, _ = Encoder.load(name, AutoModel, "Check the connection.", num_hidden_layers=_LAYERS)
        network = self._encoder.network.requires_grad_(False)
        self.changes = nn.ModuleList()
        for layer in network.encoder.layer.modules():
            if isinstance(layer, nn.Linear):
                down, up = (
                    nn.Linear(layer.in_features, _RANK, False),
                    nn.Linear(_RANK, layer.out_features, False),
                )
                nn.init.zeros_(up.weight)
                self.changes.append(nn.Sequential(down, up))
                layer.register_forward_hook(partial(_add_change, self.changes[-1]))
        self.cues = nn.Embedding(_CUES, network.config.hidden_size, padding_idx=0)
        nn.init.normal_(self.cues.weight[1:], std=0.02)
        self.head = nn.Linear(network.config.hidden_size, _STANCES)
        if weights:
            self.load_state_dict(load_file(weights))
        self.to(network.device)

    def forward(self, batch: Sequence[Cued]) -> list[torch.Tensor]:
        """For each piece of feedback, a row of logits for each word: the mean of its tokens'."""
        windows = [(row, each) for row, (said, _) in enumerate(batch) for each in self._encoder.windows(said)]
        tokens, mask = self._encoder.pad([window for _, window in windows])
        overlaps = [_overlaps(batch[row][0], window.spans).to(mask.device) for row, window in windows]
        cues = [
            (overlap * overlap.new_tensor(batch[row][1])[:, None]).amax(dim=0).long()
            for (row, _), overlap in zip(windows, overlaps, strict=True)
        ]
        vectors = self._encoder.network.get_input_embeddings()(tokens)
        vectors = vectors + self.cues(pad_sequence(cues, batch_first=True))
        logits = self.head(self._encoder.read(mask, inputs_embeds=vectors).last_hidden_state.float())
        found = []
        for row in range(len(batch)):
            own = [place for place, (owner, _) in enumerate(windows) if owner == row]
            overlap = torch.cat([overlaps[place] for place in own], dim=1)
            scores = torch.cat([logits[place, : overlaps[place].shape[1]] for place in own])
            found.append(overlap @ scores / overlap.sum(dim=1, keepdim=True).clamp(min=1))
        return found

    @torch.inference_mode()
    def chances(self, batch: Sequence[Cued]) -> list[list[list[float]]]:
        """Each word's chances of being a problem, fine or neither. Feedback must have a word."""
        return [logits.softmax(dim=1).tolist() for logits in self(batch)]


def train_stances(name: str, batches: Sequence[Sequence[tuple[Cued, list[int]]]], out: Path) -> None:
    """Train a network in one pass over feedback with the stance of each word, and save its state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = StanceNetwork(name)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, betas=(0.9, 0.98), foreach=True)
    schedule = get_linear_schedule_with_warmup(optimizer, _WARM_UP, len(batches))  # type: ignore[no-untyped-call]
    for batch in batches:
        logits = torch.cat(network([cued for cued, _ in batch]))
        wanted = torch.tensor([each for _, stances in batch for each in stances], device=logits.device)
        torch.autograd.backward(cross_entropy(logits, wanted, logits.new_tensor(_IMPORTANCE)))
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    save_file({key: each.half().cpu() for key, each in network.state_dict().items()}, out)


def _add_change(
    change: nn.Module, _: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor
) -> torch.Tensor:
    changed: torch.Tensor = output + change(inputs[0])
    return changed


def _overlaps(text: str, spans: Sequence[tuple[int, int]]) -> torch.Tensor:
    """1 where a word, in the rows, shares a character with a token, in the columns."""
    words, tokens = torch.tensor(word_spans(text)), torch.tensor(spans)
    return ((words[:, :1] < tokens[:, 1]) & (tokens[:, 0] < words[:, 1:])).float()
