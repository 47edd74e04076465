"""The refiller: a rewriter with no chat model, after CondBERT (Dale et al. 2021)."""

import re
from collections.abc import Callable

from evenhand.agents.base import Agent
from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.explainer import Text
from evenhand.agents.rewriting.debiaser import Brief, Rewrite
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.core.messages import Message, unsent_docstring
from evenhand.explainers.words import STOP_WORDS, Explanation

_TRIED = 4
_ARTICLE = re.compile(r"\b(a)n?(\s+)$", re.IGNORECASE)


@unsent_docstring
class Gap(Message):
    """A text in which `text[start:end]` is to be replaced."""

    text: str
    start: int
    end: int


@unsent_docstring
class Fillers(Message):
    """The words that could fill a gap."""

    words: tuple[str, ...]


class Thesaurus(EncoderAgent[Gap, Fillers], stored_as="Thesaurus"):
    """Suggests words for a gap, from a masked language model."""

    def __init__(self, name: str = "thesaurus", *, encoder: str = "FacebookAI/roberta-base") -> None:
        super().__init__(name, encoder, _load)

    async def respond(self, gap: Gap, context: Context) -> Fillers:
        old = gap.text[gap.start : gap.end].casefold()
        words = await self._encoder((gap.text, gap.start, gap.end))
        return Fillers(words=tuple(word for word in words if word != old and word not in STOP_WORDS)[:_TRIED])


class Refiller(Agent[Brief, Rewrite], stored_as="Refiller"):
    """Swaps the words to blame, one by one, for the suggestions that the explainer finds mildest."""

    def __init__(
        self,
        explainer: Agent[Text, Explanation],
        *,
        name: str = "refiller",
        thesaurus: Agent[Gap, Fillers] | None = None,
    ) -> None:
        super().__init__(name)
        self._explainer = explainer
        self._thesaurus = thesaurus or Thesaurus()

    async def respond(self, brief: Brief, context: Context) -> Rewrite:
        text, found = brief.text, await context.ask(self._explainer, Text(text=brief.text))
        for blamed in brief.words:
            word = next((word for word in found.words if word.word == blamed), None)
            if word is None or not (blamed.islower() or (word == found.words[0] and blamed.istitle())):
                continue  # A name or a number.
            gap = Gap(text=text, start=word.start, end=word.end)
            drafts = [_fill(gap, filler) for filler in (await context.ask(self._thesaurus, gap)).words]
            verdicts = await gather(context.ask(self._explainer, Text(text=draft)) for draft in drafts)
            choices = [(text, found), *zip(drafts, verdicts, strict=True)]
            text, found = min(choices, key=lambda choice: choice[1].probability)
            if not found.is_biased:
                break
        return Rewrite(rewrite=text)


def _fill(gap: Gap, word: str) -> str:
    before = _ARTICLE.sub(r"\1n\2" if word[0] in "aeiou" else r"\1\2", gap.text[: gap.start])
    return before + (word.capitalize() if gap.text[gap.start].isupper() else word) + gap.text[gap.end :]


def _load(name: str) -> Callable[[list[tuple[str, int, int]]], list[list[str]]]:
    from evenhand.explainers.encoders import MaskFiller

    return MaskFiller(name).alternatives
