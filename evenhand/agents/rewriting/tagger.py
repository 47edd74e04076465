"""The tagger: a local model that finds the names in a text."""

from collections.abc import Callable
from functools import cached_property

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.compute.deferred import Deferred
from evenhand.core.context import Context
from evenhand.core.messages import Message
from evenhand.explainers.words import Entity


class Entities(Message):
    entities: tuple[Entity, ...]


class Tagger(Agent[Text, Entities], stored_as="Tagger"):
    """Finds people, organisations and places."""

    shareable = True

    def __init__(self, name: str = "tagger", *, encoder: str = "dslim/bert-base-NER") -> None:
        super().__init__(name)
        self._tag = Deferred(encoder, _load)

    @cached_property
    def fingerprint(self) -> str:
        return self._tag.fingerprint

    async def respond(self, request: Text, context: Context) -> Entities:
        return Entities(entities=tuple(await self._tag(request.text)))


def _load(name: str) -> Callable[[list[str]], list[list[Entity]]]:
    from evenhand.explainers.encoders.tagging import EntityTagger

    return EntityTagger(name).entities
