"""Stepping a causal model through a batch of prompts."""

from collections.abc import Sequence

import torch
from torch.nn.functional import pad
from transformers import PreTrainedModel

from evenhand.models.local.prefixes import PrefixCache, cache_arguments
from evenhand.models.local.tokens import Tokenizer


class Decoding:
    """Rows are laid out as shared prefix, padding, own tokens: all begin together and end together."""

    logits: torch.Tensor
    """For each row's next token."""

    def __init__(
        self,
        network: PreTrainedModel,
        prefixes: PrefixCache,
        prompts: Sequence[list[int]],
        tokenizer: Tokenizer,
    ) -> None:
        self._network = network
        self._cache, self.cached = prefixes.start(prompts)
        shared = self._cache.get_seq_length()
        tokens, mask = tokenizer.pad([prompt[shared:] for prompt in prompts], network.device, left=True)
        self._mask = pad(mask, (shared, 0), value=1)
        self._read(tokens)

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Keep only these rows, and add a token to each."""
        if len(rows) < len(self._mask):
            kept = torch.tensor(rows, device=self._mask.device)
            self._cache.batch_select_indices(kept)
            self._mask = self._mask[kept]
        self._mask = pad(self._mask, (0, 1), value=1)
        self._read(torch.tensor(tokens, device=self._mask.device)[:, None])

    def _read(self, tokens: torch.Tensor) -> None:
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)
        output = self._network(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=positions[:, -tokens.shape[1] :],
            logits_to_keep=1,
            **cache_arguments(self._network, self._cache),
        )
        self.logits = output.logits[:, -1].float().cpu()
