"""Finding the words of a text that a description, such as "the city", stands for."""

import re
import tomllib
from collections.abc import Callable
from functools import cached_property
from importlib import resources

from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.explainer import Text
from evenhand.agents.feedback.marker import GENDERED_PRONOUNS, stem
from evenhand.agents.rewriting.tagger import Tagger
from evenhand.core.context import Context
from evenhand.core.encoding import digest
from evenhand.core.messages import Message
from evenhand.explainers.words import STOP_WORDS, Entity, word_spans

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_KINDS = resources.files("evenhand") / "data" / "feedback_kinds.toml"
_SEVERAL = re.compile(r"\b(?:\w+[^\Wsu]s|all|both|any|anything|everything|family)\b", re.IGNORECASE)
_KNOWN_DESCRIPTION, _OF_THE_KIND = 0.7, 0.5
"""The least cosines with the kind's nearest name, and with its nearest example."""


class Described(Message):
    """A text, and a description of some of its words."""

    text: str
    description: str


class Meant(Message):
    """The words and phrases of a text that fit a description. There are none if it is not understood."""

    phrases: tuple[str, ...]


class DescriptionReader(EncoderAgent[Described, Meant], stored_as="DescriptionReader"):
    """Matches a description to a known kind of word, and the text's words to that kind, by their vectors."""

    def __init__(self, name: str = "descriptions") -> None:
        super().__init__(name, _ENCODER, _load)
        self._tagger = Tagger()

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._encoder.fingerprint, self._tagger.fingerprint, _KINDS.read_text("utf-8"))

    async def respond(self, request: Described, context: Context) -> Meant:
        named = await context.ask(self._tagger, Text(text=request.text))
        return Meant(phrases=await self._encoder((request, named.entities)))


def _load(name: str) -> Callable[[list[tuple[Described, tuple[Entity, ...]]]], list[tuple[str, ...]]]:
    from evenhand.explainers.nearest import NearestLabel

    kinds, nearest = tomllib.loads(_KINDS.read_text("utf-8")), NearestLabel(name)

    def examples(key: str, *entities: str | None) -> dict[str, tuple[str, ...]]:
        return {
            kind: tuple(lists[key].split(", "))
            for kind, lists in kinds.items()
            if key in lists and lists.get("entity") in entities
        }

    def meant(request: Described, entities: tuple[Entity, ...]) -> tuple[str, ...]:
        [(kind, as_a_kind)] = nearest.label([request.description], examples("called", None, "LOC", "ORG"))
        # "Sister" is a word that the text lacks, and no description of its "mother".
        [(_, as_a_word)] = nearest.label([request.description], examples("like", None))
        if as_a_kind < max(_KNOWN_DESCRIPTION, as_a_word):
            return ()
        wanted, fitting = kinds[kind].get("includes", [kind]), {}
        for entity, phrases in _phrases(request.text, entities).items():
            # A city is nearer to its own country than to other cities, but not to the mean of countries.
            found = nearest.label(phrases, examples("like", entity), by_mean=bool(entity))
            for phrase, (own, fit) in zip(phrases, found, strict=True):
                if own in wanted and (entity or fit >= _OF_THE_KIND):
                    fitting[phrase] = fit
        ranked = sorted(fitting, key=lambda phrase: -fitting[phrase])
        return tuple(ranked if _SEVERAL.search(request.description) else ranked[:1])

    return lambda requests: [meant(*each) for each in requests]


def _phrases(text: str, entities: tuple[Entity, ...]) -> dict[str | None, list[str]]:
    """What a description may stand for: places and organisations, and under None the words outside names."""
    names = [each for each in entities if each.kind != "MISC"]
    found: dict[str | None, list[str]] = {}
    for each in names:
        if each.kind in ("LOC", "ORG"):
            found.setdefault(each.kind, []).append(each.text)
    for start, end in word_spans(text):
        in_a_name = any(each.start <= start < each.end for each in names)
        if not in_a_name and stem(text[start:end]) not in STOP_WORDS - GENDERED_PRONOUNS:
            found.setdefault(None, []).append(text[start:end])
    return found
