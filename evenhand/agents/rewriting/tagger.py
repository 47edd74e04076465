"""The tagger: a local model that finds the names in a text."""

from collections.abc import Callable

from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.explainer import Text
from evenhand.core.context import Context
from evenhand.core.messages import Message, unsent_docstring
from evenhand.explainers.words import Entity


@unsent_docstring
class Entities(Message):
    """The named entities in a text."""

    entities: tuple[Entity, ...]


class Tagger(EncoderAgent[Text, Entities], stored_as="Tagger"):
    """Finds people, organisations and places."""

    def __init__(self, name: str = "tagger", *, encoder: str = "dslim/bert-base-NER") -> None:
        super().__init__(name, encoder, _load)

    async def respond(self, request: Text, context: Context) -> Entities:
        return Entities(entities=tuple(await self._encoder(request.text)))


def _load(name: str) -> Callable[[list[str]], list[list[Entity]]]:
    from evenhand.explainers.encoders import EntityTagger

    return EntityTagger(name).entities
