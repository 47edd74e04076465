"""Caching the instructions with which many prompts begin, so that the model reads them once."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from transformers import DynamicCache, PreTrainedModel

MAX_KEPT_TOKENS = 2048
"""Room for several agents' instructions: about 800 MB for a model of 1.7B parameters."""


@dataclass(frozen=True, eq=False, slots=True)
class _Prefix:
    tokens: list[int]
    layers: list[tuple[torch.Tensor, torch.Tensor]]
    """Each layer's keys and values."""

    def cache(self, length: int) -> DynamicCache:
        """A copy of the cache for the first `length` tokens, which the model is free to extend."""
        cache = DynamicCache()
        for index, states in enumerate(self.layers if length else []):
            keys, values = (state[:, :, :length] for state in states)
            cache.update(keys, values, index)
        return cache


class PrefixCache:
    """The attention states of recently used beginnings of prompts."""

    def __init__(self, network: PreTrainedModel) -> None:
        self._network = network
        self._recent: list[_Prefix] = []

    def start(self, prompts: Sequence[list[int]]) -> tuple[DynamicCache, int]:
        """A cache holding what the prompts share, and how many of its tokens were read before."""
        # Each prompt keeps its last token, since reading that is what yields the logits.
        shared = prompts[0][: _shared_length([prompt[:-1] for prompt in prompts])]
        prefix = max(
            self._recent, key=lambda kept: _shared_length([kept.tokens, shared]), default=_Prefix([], [])
        )
        known = _shared_length([prefix.tokens, shared])
        if known < len(shared):
            prefix = self._extend(prefix.cache(known), shared)
        self._keep(prefix)
        return prefix.cache(len(shared)), known

    def _extend(self, cache: DynamicCache, tokens: list[int]) -> _Prefix:
        rest = torch.tensor([tokens[cache.get_seq_length() :]], device=self._network.device)
        self._network.base_model(input_ids=rest, **cache_arguments(self._network, cache))
        return _Prefix(tokens, [(keys, values) for keys, values, *_ in cache])

    def _keep(self, prefix: _Prefix) -> None:
        self._recent = [prefix, *(kept for kept in self._recent if kept is not prefix)]
        while len(self._recent) > 1 and sum(len(kept.tokens) for kept in self._recent) > MAX_KEPT_TOKENS:
            self._recent.pop()


def cache_arguments(network: PreTrainedModel, cache: DynamicCache) -> dict[str, object]:
    """The keywords that hand a model its cache, one of which transformers renamed within version 5."""
    name = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"
    return {name: cache, "use_cache": True}


def _shared_length(rows: Sequence[list[int]]) -> int:
    differences = (index for index, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
    return next(differences, min(map(len, rows)))
