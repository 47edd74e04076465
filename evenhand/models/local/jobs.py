"""A call's chat turns, the call once it is tokenised and checked, and what running it gives.

A reply is held to its JSON Schema with llguidance.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from llguidance import LLMatcher

from evenhand.core.calls import Call, Usage
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt, well_formed

# Left free to add whitespace, a small model can do so until it runs out of tokens.
_OPTIONS = {
    "whitespace_flexible": False,
    "key_separator": ": ",
    "item_separator": ", ",
    "coerce_one_of": True,
}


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

    @classmethod
    def of(cls, call: Call, tokens: list[int], max_tokens: int) -> Self:
        grammar = "" if call.schema is None else grammar_for(call.schema)
        temperature, top_p, seed = map(call.sampling.get, ("temperature", "top_p", "seed"))
        top_p = 1.0 if top_p is None else top_p
        return cls(tokens, max_tokens, grammar, temperature or 0.0, top_p, seed)

    @property
    def length(self) -> int:
        return len(self.tokens) + self.max_tokens


def log_odds(value: float, usage: Usage) -> Result:
    return Result(json.dumps(round(value, 4)), usage)


def grammar_for(schema: Mapping[str, Any], *, lenient: bool = False) -> str:
    """The grammar of the JSON that fits a schema. A lenient one passes over what its engine does not know."""
    options = {**_OPTIONS, "lenient": True} if lenient else _OPTIONS
    grammar = f"start: %json {json.dumps({**schema, 'x-guidance': options})}"
    if error := LLMatcher.validate_grammar(grammar):
        raise UsageError(f"A local model cannot follow this schema ({excerpt(error, 200)}). Simplify it.")
    return grammar


def plain_turns(call: Call) -> list[dict[str, str]]:
    """Each turn's role, and its content as one string."""
    turns = []
    for message in call.messages:
        content = message.get("content") or ""
        if not isinstance(content, str):
            if any(part["type"] != "text" for part in content):
                raise UsageError("A local model reads only text. Give this seat an endpoint.")
            content = "\n".join(part["text"] for part in content)
        turns.append({"role": message["role"], "content": well_formed(content)})
    if not any(turn["role"] == "user" for turn in turns):
        raise UsageError("A call to a local model needs a turn with the role 'user'.")
    return turns


def last_user_turn(call: Call) -> str:
    return next(turn["content"] for turn in reversed(plain_turns(call)) if turn["role"] == "user")
