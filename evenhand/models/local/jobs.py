"""A call once it is tokenised and checked, and what running it gives."""

import json
from dataclasses import dataclass

from evenhand.core.calls import Usage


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


def log_odds(value: float, usage: Usage) -> Result:
    return Result(json.dumps(round(value, 4)), usage)
