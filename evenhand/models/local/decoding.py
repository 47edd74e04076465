"""Stepping a causal model through a batch of prompts."""

from collections.abc import Mapping, Sequence

import torch
from transformers import DynamicCache, PreTrainedModel

from evenhand.models.local.prefixes import PrefixCache, cache_arguments

_SHARED, _DEAD = -1, -2
_TOKENS_A_PASS = 512


class Decoding:
    """A batch being decoded as one sequence, with a mask so that each row sees only the prefix and itself.

    So nothing is padded, and the prefix's keys and values, which outweigh the rest, are held and read once.
    """

    def __init__(self, network: PreTrainedModel, prefixes: PrefixCache, prompts: Sequence[list[int]]) -> None:
        self._network = network
        self._cache, self.cached = prefixes.start(prompts)
        shared = self._cache.get_seq_length()
        self._owners = torch.full([shared], _SHARED)
        self._positions = torch.arange(shared)
        self._lengths = [shared] * len(prompts)
        self.logits: list[torch.Tensor] = []
        """For the token after each prompt."""
        waiting: dict[int, list[int]] = {}
        for row, prompt in enumerate(prompts):
            waiting[row] = prompt[shared:]
            if sum(map(len, waiting.values())) >= _TOKENS_A_PASS or row == len(prompts) - 1:
                self.logits += [logits[0] for logits in self.read(waiting, last_only=True)]
                waiting = {}

    def read(self, additions: Mapping[int, list[int]], *, last_only: bool = False) -> Sequence[torch.Tensor]:
        """Add tokens to some rows. For each, the logits that follow each of its new tokens, or the last."""
        self._drop_dead()
        sizes, device = torch.tensor([len(tokens) for tokens in additions.values()]), self._network.device
        owners = torch.tensor(list(additions)).repeat_interleave(sizes)
        positions = torch.cat([self._lengths[row] + torch.arange(len(new)) for row, new in additions.items()])
        self._owners = torch.cat([self._owners, owners])
        self._positions = torch.cat([self._positions, positions])
        for row, tokens in additions.items():
            self._lengths[row] += len(tokens)
        logits = self._network(
            input_ids=torch.tensor(
                [[token for tokens in additions.values() for token in tokens]], device=device
            ),
            attention_mask=self._mask(owners, positions),
            position_ids=positions[None].to(device),
            logits_to_keep=(sizes.cumsum(0) - 1).to(device) if last_only else 0,
            **cache_arguments(self._network, self._cache),
        ).logits
        return list(logits[0].float().cpu().split(1 if last_only else sizes.tolist()))

    def rewind(self, row: int, length: int) -> None:
        """Forget all but a row's first `length` tokens."""
        self._owners[(self._owners == row) & (self._positions >= length)] = _DEAD
        self._lengths[row] = length

    def _mask(self, owners: torch.Tensor, positions: torch.Tensor) -> torch.Tensor | dict[str, torch.Tensor]:
        config, distances = self._network.config, positions[:, None] - self._positions
        visible = ((self._owners == _SHARED) | (self._owners == owners[:, None])) & (distances >= 0)

        def within(window: int | None) -> torch.Tensor:
            hidden = ~(visible & (distances < window) if window else visible)
            mask = torch.zeros(hidden.shape, dtype=self._network.dtype)
            return mask.masked_fill(hidden, torch.finfo(mask.dtype).min)[None, None].to(self._network.device)

        window, layers = getattr(config, "sliding_window", None), getattr(config, "layer_types", None)
        if layers and "sliding_attention" in layers:
            return {"full_attention": within(None), "sliding_attention": within(window)}
        return within(None if layers else window)

    def _drop_dead(self) -> None:
        alive = (self._owners != _DEAD).nonzero()[:, 0]
        if len(alive) < 0.8 * len(self._owners):
            states, self._cache = self._cache, DynamicCache()
            for layer, (keys, values, *_) in enumerate(states):
                self._cache.update(keys[:, :, alive], values[:, :, alive], layer)
            self._owners, self._positions = self._owners[alive], self._positions[alive]
