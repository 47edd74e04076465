"""One request to a model, and what came back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError

DEFAULT_MAX_TOKENS = 1024
CAP_SETTINGS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
    "num_predict",
)
"""The names that servers have for the cap on a reply's tokens. The first that a call has is its cap."""
_CACHE_WRITE_PRICE = 1.25
"""What writing to a provider's cache costs, as a multiple of the price of input."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request as the agent made it, before any adaptation to a provider."""

    messages: Sequence[Mapping[str, Any]]
    """Chat turns in OpenAI's format."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema that the reply should follow."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """`temperature`, `max_tokens`, `reasoning_effort` and the like."""
    tools: Sequence[Mapping[str, Any]] = ()
    answers: Sequence[str] = ()
    """When given, a local model writes nothing: it replies with the log-odds of the first answer."""
    is_refusal: Callable[[str], bool] | None = field(default=None, compare=False, repr=False)
    """The agent's own test of a reply's text. It is not sent, nor recorded."""
    answer_schema: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    """With `tools`, the schema of a reply that calls none. Only a local model uses it; it is not recorded."""

    @property
    def max_tokens(self) -> int:
        """Every call has a cap on its output, so that it has a highest possible cost."""
        name = next((name for name in CAP_SETTINGS if self.sampling.get(name) is not None), "max_tokens")
        return self._count(name, DEFAULT_MAX_TOKENS)

    def highest_usage(self) -> "Usage":
        """The most tokens that this call could be billed for."""
        # No token is shorter than a byte, and escaped JSON is no shorter than UTF-8.
        # A setting that is more than a number or a word, such as `tools`, may become part of the prompt.
        settings = [value for value in self.sampling.values() if _may_be_prompt(value)]
        sent = len(encode([self.messages, self.schema, self.tools, *settings]))
        # The tokens of a prediction that the model rejects are billed as output.
        predicted = len(encode(self.sampling["prediction"])) if "prediction" in self.sampling else 0
        choices = max(self._count("n", 1), self._count("best_of", 1))
        return Usage(sent, choices * (self.max_tokens + predicted), estimated=True, cache_write=sent)

    def _count(self, setting: str, default: int) -> int:
        if (value := self.sampling.get(setting)) is None:
            return default
        with suppress(TypeError, ValueError, OverflowError):
            if int(value) >= 1:
                return int(value)
        # Some servers take 0 or -1 for "no limit", which no budget could cover.
        raise UsageError(f"{setting} must be a whole number above 0, not {value!r}.")


def _may_be_prompt(setting: object) -> bool:
    return isinstance(setting, Mapping | list | tuple) or (isinstance(setting, str) and " " in setting)


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens billed. `cached` is the part of `input` that the provider read from its cache."""

    input: int = 0
    output: int = 0
    cached: int = 0
    estimated: bool = False
    """The provider reported no usage, so these are worked out from the lengths."""
    cache_write: Annotated[int, Field(exclude_if=lambda tokens: not tokens)] = 0
    """The part of `input` that the provider wrote to its cache, which costs more."""

    def __add__(self, other: "Usage") -> "Usage":
        estimated = self.estimated or other.estimated
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            estimated,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's answer, exactly as it came."""

    text: str
    model: str
    """The model's name and version, as the provider gave them."""
    usage: Usage = Usage()
    cut_off: bool = False
    """The reply ran into `max_tokens`."""
    refusal: str | None = None
    tool_calls: Sequence[Mapping[str, Any]] = ()
    logprobs: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Those of the likeliest first tokens, if the call asked for them and the server gave them."""
    padded: bool = False
    """The reply filled `max_tokens` with white space. It is not `cut_off`, since more room would not help."""
    turn_fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The other fields of a turn that calls tools, such as its reasoning. They go back with that turn."""


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None

    def times(self, factor: float) -> "Price":
        """:meta private:"""
        return Price(self.input * factor, self.output * factor, self.cached and self.cached * factor)

    def cost(self, usage: Usage) -> float:
        cached = self.input if self.cached is None else self.cached
        fresh = usage.input - usage.cached + (_CACHE_WRITE_PRICE - 1) * usage.cache_write
        return (fresh * self.input + usage.cached * cached + usage.output * self.output) / 1e6


FREE = Price(0.0, 0.0)
