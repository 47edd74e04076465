"""Fine-tuning an encoder, one step at a time so that the caller can show progress and stop."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import TypeVar

import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_linear_schedule_with_warmup

from evenhand.compute.quiet import quiet_transformers
from evenhand.explainers.encoder import Encoder, Window, log_odds

T = TypeVar("T")
Example = tuple[str, float]
"""A text, and the probability that it is biased."""
Batch = list[tuple[Window, float]]

_BATCH_SIZE = 16
_BATCHES_A_BUCKET = 16


class Trainer:
    def __init__(
        self, name: str, examples: Sequence[Example], *, epochs: int, learning_rate: float | None, seed: int
    ) -> None:
        torch.manual_seed(seed)
        self._random = Random(seed)
        self._encoder = Encoder.with_new_head(name)
        network = self._encoder.network
        # Few words recur in a small corpus, and their table can be most of a small model's weights.
        network.get_input_embeddings().requires_grad_(False)
        self._windows = [
            (window, target) for text, target in examples for window in self._encoder.windows(text)
        ]
        # Narrow models need larger steps than BERT's usual 3e-5, and wide ones smaller.
        self.learning_rate = learning_rate or 3e-5 * (768 / network.config.hidden_size) ** 1.5
        self._optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate)
        steps = epochs * len(self.batches())
        self._schedule = get_linear_schedule_with_warmup(self._optimizer, steps // 10, steps)  # type: ignore[no-untyped-call]
        self._kept: dict[str, torch.Tensor] = {}

    def batches(self) -> list[Batch]:
        """One epoch, shuffled, with windows of like length together to save on padding."""
        shuffled, size = (
            self._random.sample(self._windows, len(self._windows)),
            _BATCH_SIZE * _BATCHES_A_BUCKET,
        )
        batches = [
            batch
            for start in range(0, len(shuffled), size)
            for batch in _by_length(shuffled[start : start + size])
        ]
        return self._random.sample(batches, len(batches))

    def step(self, batch: Batch) -> None:
        network = self._encoder.network.train()
        odds = self._log_odds([window for window, _ in batch])
        loss = binary_cross_entropy_with_logits(odds, odds.new_tensor([target for _, target in batch]))
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        self._optimizer.step()
        self._schedule.step()
        self._optimizer.zero_grad()

    @torch.inference_mode()
    def predict(self, texts: Sequence[str]) -> list[float]:
        """For each text, the probability of its most biased window."""
        self._encoder.network.eval()
        probabilities = [0.0] * len(texts)
        for batch in _by_length(
            [(window, index) for index, text in enumerate(texts) for window in self._encoder.windows(text)]
        ):
            odds = self._log_odds([window for window, _ in batch])
            for (_, index), probability in zip(batch, odds.sigmoid().tolist(), strict=True):
                probabilities[index] = max(probabilities[index], probability)
        return probabilities

    def keep(self) -> None:
        """Remember the present weights as the ones to save."""
        self._kept = {
            name: weights.cpu().clone() for name, weights in self._encoder.network.state_dict().items()
        }

    def save(self, folder: Path, caution: float) -> None:
        """Save the kept weights, with `caution` taken off every text's log-odds of being biased."""
        self._encoder.network.load_state_dict(self._kept)
        layers = [layer for layer in self._encoder.network.modules() if isinstance(layer, torch.nn.Linear)]
        head = next(layer for layer in reversed(layers) if layer.out_features == 2)
        if head.bias is not None:
            head.bias.data[1] -= caution
        with quiet_transformers():
            self._encoder.network.save_pretrained(folder)
            self._encoder.tokenizer.save_pretrained(folder)

    def _log_odds(self, windows: Sequence[Window]) -> torch.Tensor:
        tokens, mask = self._encoder.pad(windows)
        return log_odds(self._encoder.read(mask, input_ids=tokens).logits)


def _by_length(pairs: Sequence[tuple[Window, T]]) -> list[list[tuple[Window, T]]]:
    ordered = sorted(pairs, key=lambda pair: len(pair[0].tokens))
    return [ordered[start : start + _BATCH_SIZE] for start in range(0, len(ordered), _BATCH_SIZE)]
