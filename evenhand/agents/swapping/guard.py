"""Label guards, which reject a variant that is more or less biased than its source."""

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.rater import Rating
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.explainers.words import Explanation

_LEAST_SHIFT = 0.2
"""The least change in probability that counts, since any edit can tip a text that is near the threshold."""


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
