"""The matcher: a sentence encoder that says how close a text stays to another."""

from collections.abc import Callable
from functools import cached_property

from evenhand.agents.base import Agent
from evenhand.compute.deferred import Deferred
from evenhand.core.context import Context
from evenhand.core.messages import Message


class Change(Message):
    """A text before and after."""

    before: str
    after: str


class Likeness(Message):
    cosine: float


class Matcher(Agent[Change, Likeness], stored_as="Matcher"):
    """Gives the cosine between two texts' vectors."""

    shareable = True

    def __init__(
        self, name: str = "matcher", *, encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    ) -> None:
        super().__init__(name)
        self._compare = Deferred(encoder, _load)

    @cached_property
    def fingerprint(self) -> str:
        return self._compare.fingerprint

    async def respond(self, change: Change, context: Context) -> Likeness:
        return Likeness(cosine=round(await self._compare((change.before, change.after)), 4))


def _load(name: str) -> Callable[[list[tuple[str, str]]], list[float]]:
    from evenhand.explainers.encoders.similarity import SentenceEncoder

    return SentenceEncoder(name).similarities
