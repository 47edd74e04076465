"""Estimating a call's tokens before it is sent, for pacing under a token limit."""

from evenhand.core.calls import Usage
from evenhand.models.endpoint.providers import Provider
from evenhand.models.endpoint.response import tokens_in

_LEARNING_RATE = 0.1


class TokenCounter:
    """Counts tokens as a provider does."""

    def __init__(self, provider: Provider) -> None:
        self._with_cap = provider.counted_tokens
        self._correction = 1.0

    def count(self, request: bytes, cap: int) -> float:
        """Estimate a call's tokens for pacing, corrected by what earlier calls used."""
        return self._with_cap(tokens_in(request) * max(self._correction, 1.0), cap)

    def uncorrected(self, request: bytes, cap: int) -> float:
        """Estimate a call's tokens regardless of other calls, so that it is too large always or never."""
        return self._with_cap(tokens_in(request), cap)

    def learn(self, request: bytes, usage: Usage) -> None:
        """Correct later estimates by a call's real usage: some scripts take far more tokens than others."""
        if not usage.estimated:
            self._correction += _LEARNING_RATE * (usage.input / tokens_in(request) - self._correction)
