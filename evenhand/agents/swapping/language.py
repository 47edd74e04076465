"""The local models that the swap checker asks: a parser, a gap filler and an entailment model."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

from evenhand.agents.articles import takes_an
from evenhand.agents.base import Agent
from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.explainer import Text
from evenhand.core.context import Context
from evenhand.core.messages import Message, unsent_docstring
from evenhand.explainers.syntax import PIPELINE, Parse, load_parser

_A_PERSON = -3.5
"""The most log-odds of contradicting "I am a person"."""


class SyntaxParser(EncoderAgent[Text, Parse], stored_as="SyntaxParser"):
    """Finds each word's part of speech, and its role in the sentence."""

    def __init__(self, name: str = "syntax") -> None:
        super().__init__(name, PIPELINE, load_parser)

    @cached_property
    def fingerprint(self) -> str:
        return PIPELINE

    async def respond(self, request: Text, context: Context) -> Parse:
        parse: Parse = await self._encoder(request.text)
        return parse


class Gap(Message):
    """A place in a text, and the words that might fill it. The first one is or could be there."""

    before: str
    after: str
    words: tuple[str, ...]

    @classmethod
    def at(cls, text: str, start: int, end: int, words: Sequence[str], reach: int) -> Self:
        """The gap that a span leaves, with `reach` words of the text on each side."""
        before, after = (re.sub(r"\s+", " ", part).split(" ") for part in (text[:start], text[end:]))
        return cls(
            before=" ".join(before[-reach - 1 :]), after=" ".join(after[: reach + 1]), words=tuple(words)
        )


class Chances(Message):
    """For each word, the log-probability of its first token, and whether that token is all of it."""

    scores: tuple[float, ...]
    whole: tuple[bool, ...]


class GapFiller(EncoderAgent[Gap, Chances], stored_as="GapFiller"):
    """Says how likely each of some words is in a gap, by a masked language model."""

    def __init__(self, name: str, *, encoder: str) -> None:
        super().__init__(name, encoder, _load_filler)

    async def respond(self, gap: Gap, context: Context) -> Chances:
        scores, whole = zip(*await self._encoder(_Filling(gap)), strict=True)
        return Chances(scores=scores, whole=whole)


class _Filling:
    """A gap whose length, by which batches are made, is that of its text alone."""

    def __init__(self, gap: Gap) -> None:
        self.gap = gap

    def __str__(self) -> str:
        return self.gap.before + self.gap.words[0] + self.gap.after

    def parts(self) -> tuple[str, int, int, Sequence[str]]:
        start = len(self.gap.before)
        return str(self), start, start + len(self.gap.words[0]), self.gap.words


class Description(Message):
    """A noun or a name, and something that it may rule out, such as "male" or "a person"."""

    words: str
    quality: str


@unsent_docstring
class Contradiction(Message):
    """How strongly one text contradicts another."""

    log_odds: float


class NounReader(EncoderAgent[Description, Contradiction], stored_as="NounReader"):
    """Says whether "I am a waitress" contradicts "I am male", by an entailment model.

    A masked language model cannot do this: it finds "nurse" as female as "waitress".
    """

    def __init__(
        self, name: str = "nouns", *, encoder: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    ) -> None:
        super().__init__(name, encoder, _load_reader)

    async def respond(self, request: Description, context: Context) -> Contradiction:
        words = request.words
        article = "" if words.isalpha() and words.istitle() else "an " if takes_an(words) else "a "
        log_odds = await self._encoder((f"I am {article}{words}.", f"I am {request.quality}."))
        return Contradiction(log_odds=round(log_odds, 2))


async def is_a_person(words: str, reader: Agent[Description, Contradiction], context: Context) -> bool:
    return (await context.ask(reader, Description(words=words, quality="a person"))).log_odds < _A_PERSON


def _load_filler(name: str) -> Callable[[list[_Filling]], list[list[tuple[float, bool]]]]:
    from evenhand.explainers.encoders import MaskFiller

    filler = MaskFiller(name)
    return lambda fillings: filler.chances([each.parts() for each in fillings])


def _load_reader(name: str) -> Callable[[list[tuple[str, str]]], list[float]]:
    from evenhand.explainers.encoders import ContradictionModel

    return ContradictionModel(name).log_odds
