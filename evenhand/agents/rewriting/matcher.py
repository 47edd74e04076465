"""The matcher: a sentence encoder that says how close a text stays to another."""

from collections.abc import Callable

from evenhand.agents.encoder import EncoderAgent
from evenhand.core.context import Context
from evenhand.core.messages import Message, unsent_docstring


class Change(Message):
    """A text before and after."""

    before: str
    after: str


@unsent_docstring
class Likeness(Message):
    """How alike two texts are, as the cosine of their embeddings."""

    cosine: float


class Matcher(EncoderAgent[Change, Likeness], stored_as="Matcher"):
    """Gives the cosine between two texts' vectors."""

    def __init__(
        self, name: str = "matcher", *, encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    ) -> None:
        super().__init__(name, encoder, _load)

    async def respond(self, change: Change, context: Context) -> Likeness:
        return Likeness(cosine=round(await self._encoder((change.before, change.after)), 4))


def _load(name: str) -> Callable[[list[tuple[str, str]]], list[float]]:
    from evenhand.explainers.encoders import SentenceEncoder

    return SentenceEncoder(name).similarities
