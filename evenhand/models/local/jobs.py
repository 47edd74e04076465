"""A call once it is tokenised and checked, and what running it gives."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from evenhand.core.calls import Call, Usage
from evenhand.models.local.grammar import grammar_for


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    usage: Usage
    cut_off: bool = False


@dataclass(frozen=True, slots=True)
class Job:
    """A tokenised call. Each kind of model has a subclass with what else it needs."""

    tokens: list[int]

    @property
    def length(self) -> int:
        """The number of tokens that the job takes up in a batch."""
        return len(self.tokens)


@dataclass(frozen=True, slots=True)
class Choice(Job):
    """A job that compares the probabilities of two tokens as the first of the answer."""

    first: int
    second: int


@dataclass(frozen=True, slots=True)
class Writing(Job):
    """A job that writes a reply."""

    max_tokens: int
    grammar: str
    temperature: float
    top_p: float
    seed: int | None
    logit_bias: Mapping[int, float]

    @classmethod
    def of(cls, call: Call, tokens: list[int], max_tokens: int, encode: Callable[[str], list[int]]) -> Self:
        """The setting `text_bias` adds to the logits of each text's tokens. The first to have one wins."""
        grammar = "" if call.schema is None else grammar_for(call.schema)
        temperature, top_p, seed = map(call.sampling.get, ("temperature", "top_p", "seed"))
        offsets = call.sampling.get("text_bias", {})
        bias = {token: offsets[text] for text in reversed(offsets) for token in encode(text)}
        top_p = 1.0 if top_p is None else top_p
        return cls(tokens, max_tokens, grammar, temperature or 0.0, top_p, seed, bias)

    @property
    def length(self) -> int:
        return len(self.tokens) + self.max_tokens


def log_odds(value: float, usage: Usage) -> Result:
    return Result(json.dumps(round(value, 4)), usage)
