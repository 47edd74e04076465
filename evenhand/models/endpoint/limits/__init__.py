"""Keeping to a provider's limits, whether they are given, announced or have to be found."""

from evenhand.models.endpoint.limits.pacing import Pacer, TokenCounter

__all__ = ["Pacer", "TokenCounter"]
