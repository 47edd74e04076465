"""Fine-tuning an encoder, one step at a time so that the caller can show progress and stop."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_linear_schedule_with_warmup

from evenhand.compute.devices import is_out_of_memory
from evenhand.compute.quiet import quiet_transformers
from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder, Window, log_odds

T = TypeVar("T")
R = TypeVar("R")
Example = tuple[str, float]
"""A text, and the probability that it is biased."""


class WindowGroup(NamedTuple):
    """Windows that should get the same answer: a text's and its variants'. Most often there is one."""

    windows: list[Window]
    targets: list[float]

    def draw_pair(self, random: Random) -> "WindowGroup":
        """The first window, which is the source's, and one of its variants' if it has any."""
        if len(self.windows) == 1:
            return self
        drawn = random.randrange(1, len(self.windows))
        return WindowGroup([self.windows[0], self.windows[drawn]], [self.targets[0], self.targets[drawn]])


Batch = list[WindowGroup]

_BATCH_SIZE = 16
_BATCHES_PER_BUCKET = 16


class Trainer:
    """Fine-tunes an encoder. Texts that share a number in `sources` count as one.

    Each epoch reads the first of them beside one other, and `consistency` is the penalty on the difference
    between their log-odds. So variants change neither the number of steps nor a source's weight in them.
    """

    def __init__(
        self,
        name: str,
        examples: Sequence[Example],
        *,
        epochs: int,
        learning_rate: float | None,
        seed: int,
        sources: Mapping[str, int] | None = None,
        consistency: float = 0.0,
    ) -> None:
        torch.manual_seed(seed)
        self._random = Random(seed)
        self._encoder = Encoder.with_new_head(name)
        network = self._encoder.network
        # Few words recur in a small corpus, and their table can be most of a small model's weights.
        network.get_input_embeddings().requires_grad_(False)
        groups: dict[tuple[int, int], WindowGroup] = {}
        for number, (text, target) in enumerate(examples):
            for place, window in enumerate(self._encoder.windows(text)):
                group = groups.setdefault((sources[text] if sources else number, place), WindowGroup([], []))
                group.windows.append(window)
                group.targets.append(target)
        self._groups, self._consistency = list(groups.values()), consistency
        # Narrow models need larger steps than BERT's usual 3e-5, and wide ones smaller.
        self.learning_rate = learning_rate or 3e-5 * (768 / network.config.hidden_size) ** 1.5
        self._optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate)
        steps = epochs * len(self.batches())
        self._schedule = get_linear_schedule_with_warmup(self._optimizer, steps // 10, steps)  # type: ignore[no-untyped-call]
        self._part_size = _BATCH_SIZE
        self._best_weights: dict[str, torch.Tensor] = {}

    def batches(self) -> list[Batch]:
        """One epoch, shuffled, with windows of like length together to save on padding."""
        pairs = [group.draw_pair(self._random) for group in self._groups]
        shuffled, size = self._random.sample(pairs, len(pairs)), _BATCH_SIZE * _BATCHES_PER_BUCKET
        batches: list[Batch] = []
        for start in range(0, len(shuffled), size):
            bucket = sorted(shuffled[start : start + size], key=lambda group: len(group.windows[0].tokens))
            batches += [bucket[first : first + _BATCH_SIZE] for first in range(0, len(bucket), _BATCH_SIZE)]
        return self._random.sample(batches, len(batches))

    def step(self, batch: Batch) -> None:
        network = self._encoder.network.train()
        self._in_parts(batch, lambda part: self._add_gradients(part, len(batch)))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        self._optimizer.step()
        self._schedule.step()
        self._optimizer.zero_grad()

    @torch.inference_mode()
    def predict(self, texts: Sequence[str]) -> list[float]:
        """For each text, the probability of its most biased window."""
        self._encoder.network.eval()
        probabilities = [0.0] * len(texts)
        windows = [
            (window, index) for index, text in enumerate(texts) for window in self._encoder.windows(text)
        ]
        windows.sort(key=lambda pair: len(pair[0].tokens))
        for start in range(0, len(windows), _BATCH_SIZE):
            batch = windows[start : start + _BATCH_SIZE]
            odds = torch.cat(self._in_parts([window for window, _ in batch], self._log_odds))
            for (_, index), probability in zip(batch, odds.sigmoid().tolist(), strict=True):
                probabilities[index] = max(probabilities[index], probability)
        return probabilities

    def keep(self) -> None:
        """Remember the present weights as the ones to save."""
        self._best_weights = {
            name: weights.cpu().clone() for name, weights in self._encoder.network.state_dict().items()
        }

    def save(self, folder: Path, caution: float) -> None:
        """Save the kept weights, with `caution` taken off every text's log-odds of being biased."""
        self._encoder.network.load_state_dict(self._best_weights)
        layers = [layer for layer in self._encoder.network.modules() if isinstance(layer, torch.nn.Linear)]
        head = next(layer for layer in reversed(layers) if layer.out_features == 2)
        if head.bias is not None:
            head.bias.data[1] -= caution
        with quiet_transformers():
            self._encoder.network.save_pretrained(folder)
            self._encoder.tokenizer.save_pretrained(folder)

    def _in_parts(self, batch: list[T], work: Callable[[list[T]], R]) -> list[R]:
        """Run `work` on parts of a batch, halved for good if memory runs out. The step stays the same."""
        while True:
            try:
                return [
                    work(batch[start : start + self._part_size])
                    for start in range(0, len(batch), self._part_size)
                ]
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self._part_size == 1:
                    raise UsageError(
                        "Training ran out of memory on a single text; use a smaller --encoder."
                    ) from None
            self._part_size //= 2
            self._optimizer.zero_grad()

    def _add_gradients(self, part: Batch, whole: int) -> None:
        together = self._log_odds([window for group in part for window in group.windows])
        by_group = torch.split(together, [len(group.windows) for group in part])
        losses = [
            binary_cross_entropy_with_logits(odds, odds.new_tensor(group.targets))
            + self._consistency * odds.var(correction=0)
            for group, odds in zip(part, by_group, strict=True)
        ]
        (torch.stack(losses).sum() / whole).backward()  # type: ignore[no-untyped-call]

    def _log_odds(self, windows: Sequence[Window]) -> torch.Tensor:
        tokens, mask = self._encoder.pad(windows)
        return log_odds(self._encoder.read(mask, input_ids=tokens).logits)
