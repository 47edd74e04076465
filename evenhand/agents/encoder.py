"""The base class of agents that answer with one small local model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from evenhand.agents.base import Agent
from evenhand.compute.batcher import Deferred
from evenhand.core.context import ReplyT, RequestT


class EncoderAgent(Agent[RequestT, ReplyT]):
    """Loads its model on first use, and has that model's fingerprint."""

    shareable = True

    def __init__(
        self, name: str, encoder: str, load: Callable[[str], Callable[[Any], Sequence[Any]]]
    ) -> None:
        super().__init__(name)
        self._encoder: Deferred[Any, Any] = Deferred(encoder, load)

    @cached_property
    def fingerprint(self) -> str:
        return self._encoder.fingerprint
