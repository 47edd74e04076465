"""The swap checker, which takes out the swaps that would make a wrong sentence.

After it, a label guard rejects a variant that is more or less biased than its source.
"""

import re

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.rater import Rating
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.swapping.genders import GenderCheck
from evenhand.agents.swapping.language import (
    Chances,
    Contradiction,
    Description,
    Gap,
    GapFiller,
    NounReader,
    SyntaxParser,
)
from evenhand.agents.swapping.messages import Slot, Slots
from evenhand.agents.swapping.senses import SenseCheck
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.explainers.syntax import Parse
from evenhand.explainers.words import Explanation

SENSE_MODEL, CASE_MODEL = "distilbert/distilroberta-base", "FacebookAI/roberta-base"
"""The small model tells senses as well as the large one, but misreads "named her captain"."""
LEFT_BEHIND = "a related word would be left behind"
_LEAST_SHIFT = 0.2
"""The least change in probability that counts, since any edit can tip a text that is near the threshold."""


class SwapChecker(Agent[Slots, Slots], stored_as="SwapChecker"):
    """Corrects the case of pronouns, and drops each alternative that is not sound, with the reason.

    It stands behind any extractor and substituter, and treats a user's terms like the built-in ones.

    Args:
        taxonomy: The terms whose likelihood in a keyword's place shows its sense.
        parser, senses, cases, nouns: Agents to use in place of the local models.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        *,
        name: str = "swap_checker",
        parser: Agent[Text, Parse] | None = None,
        senses: Agent[Gap, Chances] | None = None,
        cases: Agent[Gap, Chances] | None = None,
        nouns: Agent[Description, Contradiction] | None = None,
    ) -> None:
        super().__init__(name)
        self._parser = parser or SyntaxParser()
        senses = senses or GapFiller("senses", encoder=SENSE_MODEL)
        cases = cases or GapFiller("cases", encoder=CASE_MODEL)
        nouns = nouns or NounReader()
        self._senses = SenseCheck(taxonomy, self._parser, senses, nouns)
        self._genders = GenderCheck(taxonomy, cases, nouns)

    async def respond(self, request: Slots, context: Context) -> Slots:
        text = request.text
        if not any(slot.alternatives for slot in request.slots):
            return request
        parse = await context.ask(self._parser, Text(text=text))
        slots = await gather(self._senses.check(text, parse, slot, context) for slot in request.slots)
        slots = [slot.without(lambda _: True, LEFT_BEHIND) if _recurs(text, slot) else slot for slot in slots]
        if request.changes_gender:
            slots = await self._genders.check(text, parse, slots, context)
        return request.model_copy(update={"slots": tuple(slots)})


def _recurs(text: str, slot: Slot) -> bool:
    """Whether a name also begins a word that would not change with it, as "Trump" does "Trumpers"."""
    names = {
        keyword.text for keyword in slot.keywords if keyword.text.istitle() and keyword.category != GENDER
    }
    starts = (found.start() for name in names for found in re.finditer(rf"(?<!\w){re.escape(name)}", text))
    return any(not any(k.start <= start < k.end for k in slot.keywords) for start in starts)


class ExplainerGuard(Agent[Change, Objections], stored_as="ExplainerGuard"):
    """Objects when the explainer's verdict changes."""

    def __init__(self, explainer: Agent[Text, Explanation], *, name: str = "guard") -> None:
        super().__init__(name)
        self._explainer = explainer
        self.fingerprint = explainer.fingerprint

    async def respond(self, change: Change, context: Context) -> Objections:
        old, new = await gather(
            context.ask(self._explainer, Text(text=text)) for text in (change.before, change.after)
        )
        changed = old.is_biased != new.is_biased and abs(old.probability - new.probability) >= _LEAST_SHIFT
        return Objections(
            complaints=(f"It went from {old.probability:.0%} to {new.probability:.0%} biased.",) * changed
        )


class RefereeGuard(Agent[Change, Objections], stored_as="RefereeGuard"):
    """Objects when a referee's rating moves by two levels of five."""

    def __init__(self, rater: Agent[Passage, Rating], bias: str, *, name: str = "guard") -> None:
        super().__init__(name)
        self._rater = rater
        self._bias = bias

    async def respond(self, change: Change, context: Context) -> Objections:
        passages = (Passage(bias=self._bias, text=text) for text in (change.before, change.after))
        old, new = await gather(context.ask(self._rater, passage) for passage in passages)
        return Objections(
            complaints=(f"Its rating went from {old.level} to {new.level}.",)
            * (abs(old.level - new.level) >= 2)
        )
