"""Generating a chat model's reply: the job that asks for it, and the reply in progress."""

from collections.abc import Collection
from dataclasses import dataclass

import torch

from evenhand.core.calls import Call
from evenhand.models.local.jobs import Job
from evenhand.models.local.sampling import Grammar, Sampler


@dataclass(frozen=True, slots=True)
class Writing(Job):
    call: Call
    max_tokens: int

    @property
    def length(self) -> int:
        return len(self.tokens) + self.max_tokens


class Draft:
    """A reply in progress. Each run of a job makes a new one, since a batch that fails is run again."""

    def __init__(self, job: Writing, grammar: Grammar | None, stops: Collection[int]) -> None:
        self.tokens: list[int] = []
        self.is_complete = False
        self._prompt = job.tokens
        self._max_tokens = job.max_tokens
        self._sampler = Sampler(job.call.sampling)
        self._grammar = grammar
        self._stops = stops

    @property
    def wants_more(self) -> bool:
        return not self.is_complete and len(self.tokens) < self._max_tokens

    def guess(self, most: int) -> list[int]:
        """Guess the next tokens from what followed the latest ones before, as rewrites copy their prompt."""
        seen = self._prompt + self.tokens
        for size in (3, 2) if most else ():
            for end in range(len(seen) - 1, size - 1, -1):
                if seen[end - size : end] == seen[-size:]:
                    return seen[end : end + min(most, self._max_tokens - len(self.tokens) - 1)]
        return []

    def follow(self, guesses: list[int], logits: torch.Tensor) -> None:
        """Add tokens for as long as the guesses prove right. The reply is the same as without them."""
        for guess, row in zip([*guesses, None], logits, strict=True):
            self.extend(row)
            if self.tokens[-1] != guess or not self.wants_more:
                return

    def extend(self, logits: torch.Tensor) -> None:
        token = self._sampler.pick(self._grammar.restrict(logits) if self._grammar else logits)
        self.tokens.append(token)
        self.is_complete = token in self._stops
        if self._grammar and not self.is_complete:
            self._grammar.advance(token)
            self.is_complete = self._grammar.is_complete
