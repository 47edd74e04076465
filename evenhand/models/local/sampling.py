"""Choosing one reply's tokens: greedily or at random, and within a schema."""

import json
import random
from collections.abc import Mapping
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer

from evenhand.core.errors import CallFailed, UsageError
from evenhand.core.text import excerpt


class Grammar:
    """Follows a reply as it is written, and rules out the tokens that would break its JSON Schema."""

    def __init__(self, schema: Mapping[str, Any], vocabulary: LLTokenizer) -> None:
        # Left free to add whitespace, a small model can do so until it runs out of tokens.
        grammar = LLMatcher.grammar_from_json_schema(
            json.dumps(dict(schema)), overrides={"whitespace_flexible": False, "coerce_one_of": True}
        )
        self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
        if self._matcher.is_error():
            raise UsageError(f"A local model cannot follow this schema ({self._error}). Simplify it.")

    @property
    def is_complete(self) -> bool:
        return self._matcher.is_stopped()

    def restrict(self, logits: torch.Tensor) -> torch.Tensor:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)

    def advance(self, token: int) -> None:
        if not self._matcher.consume_token(token):
            raise CallFailed(f"The reply could not be kept within its schema ({self._error}).")

    @property
    def _error(self) -> str:
        return excerpt(self._matcher.get_error(), 200)


class Sampler:
    """Picks tokens with its own random generator, so that a seeded reply does not depend on its batch."""

    def __init__(self, sampling: Mapping[str, Any]) -> None:
        self._temperature = float(sampling.get("temperature") or 0)
        self._top_p = 1.0 if sampling.get("top_p") is None else float(sampling["top_p"])
        self._random = random.Random(sampling.get("seed"))

    def pick(self, logits: torch.Tensor) -> int:
        if self._temperature <= 0:
            return int(logits.argmax())
        chances, tokens = torch.softmax(logits.double() / self._temperature, dim=0).sort(descending=True)
        totals = chances.cumsum(dim=0)
        nucleus = totals[: int((totals < self._top_p).sum()) + 1]
        return int(tokens[torch.searchsorted(nucleus, self._random.random() * nucleus[-1])])
