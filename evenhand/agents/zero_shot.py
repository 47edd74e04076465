"""An explainer that needs no training: readers give the verdict, and one of them the saliency."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.identity import extend_fingerprint
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.reader import Reader
from evenhand.agents.rewriting.drafts import facts_in
from evenhand.core.context import Context
from evenhand.core.encoding import encode
from evenhand.core.gathering import gather
from evenhand.core.models import Model
from evenhand.explainers.words import Explanation, Word, word_spans

_PART = re.compile(r".{1,900}(?:\Z|(?<=[.!?])\s)|.{1,900}\s|.{1,900}", re.DOTALL)
"""As much as a reader can take in any script, ending with a sentence or else with a word if it can."""


class ZeroShotExplainer(Agent[Text, Explanation], stored_as="ZeroShotExplainer"):
    """Explains a text with readers that were never trained on it.

    Args:
        bias: The kind to look for.
        readers: The mean of their scores is the verdict.
        pointer: A reader on an NLI model, whose gradient is the saliency.
        cut: The mean score above which a text is biased.
    """

    shareable = True

    def __init__(self, bias: str, readers: Sequence[Reader], pointer: Reader, cut: float = 0.0) -> None:
        super().__init__("explainer")
        self._bias, self._readers, self._pointer, self._cut = bias, readers, pointer, cut
        seats = [[reader.model.name, reader.wordings] for reader in (*readers, pointer)]
        self.fingerprint = extend_fingerprint(self.fingerprint, encode(seats))

    @property
    def models(self) -> list[Model]:
        """:meta private:"""
        return [reader.model for reader in self._readers]

    async def respond(self, request: Text, context: Context) -> Explanation:
        text, parts = request.text, list(_PART.finditer(request.text))
        found = await gather(self._read(Passage(bias=self._bias, text=part[0]), context) for part in parts)
        by_character = [probability * share for probability, shares in found for share in shares]
        # A name draws the gradient as a loaded word does, but is not to blame.
        names = {word for fact in facts_in(text) for word in fact.split()}
        totals = {
            (start, end): sum(by_character[start:end]) * (_owner(text[start:end]) not in names)
            for start, end in word_spans(text)
        }
        peak = max(totals.values(), default=0.0) or 1.0
        words = (
            Word(word=text[start:end], start=start, end=end, saliency=round(total / peak, 4))
            for (start, end), total in totals.items()
        )
        return Explanation(probability=round(max((p for p, _ in found), default=0), 4), words=tuple(words))

    async def _read(self, passage: Passage, context: Context) -> tuple[float, list[float]]:
        """The probability of bias, and each token's gradient norm, placed at its last character."""
        readings = await gather(context.ask(reader, passage) for reader in self._readers)
        call = replace(self._pointer.wordings[0].call(passage), sampling={"saliency": True})
        tokens = json.loads((await context.call(self._pointer.model, call)).text)
        norms = [0.0] * len(passage.text)
        for _, end, norm in tokens:
            norms[end - 1] += norm
        peak, odds = max(norms) or 1.0, fmean(reading.score for reading in readings) - self._cut
        return 1 / (1 + math.exp(-odds)), [norm / peak for norm in norms]


def _owner(word: str) -> str:
    return re.sub(r"['\u2019]s$", "", word)
