"""The checker: it objects to a rewrite that invents a fact or loses one."""

import re
from collections.abc import Iterable, Iterator

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.matcher import Change, Likeness, Matcher
from evenhand.agents.rewriting.tagger import Entities, Tagger
from evenhand.core.calls import Call
from evenhand.core.context import Context
from evenhand.core.messages import Message
from evenhand.core.models import Model
from evenhand.explainers.words import Entity, word_spans
from evenhand.models import LocalModel

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_AMERICA = re.compile(r"\b(?:America|United States|U\.?S\b\.?A?\.?)")
_NAMED = ("PER", "ORG", "LOC")
"""Not MISC, which holds labels such as "Marxist" that a rewrite may have to drop."""
_LOGICIAN = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
_INVENTED, _LOST = 1.0, -7.0
"""Log-odds of entailment. The second is low, since a good rewrite drops the opinion that the text entails."""


class Objections(Message):
    """What is wrong with a change. Nothing, if it passes."""

    complaints: tuple[str, ...] = ()


class Checker(Agent[Change, Objections], stored_as="Checker v2"):
    """Checks that a rewrite keeps the names, the numbers and the facts, and adds none.

    Args:
        name: Its name in the transcript.
        least_likeness: The cosine below which a rewrite has strayed too far.
        tagger, matcher: Agents to use in place of the local defaults.
        logician: An NLI model. It says whether the text entails the rewrite, and the rewrite the text.
    """

    def __init__(
        self,
        name: str = "checker",
        *,
        least_likeness: float = 0.6,
        tagger: Agent[Text, Entities] | None = None,
        matcher: Agent[Change, Likeness] | None = None,
        logician: Model | None = None,
    ) -> None:
        super().__init__(name)
        self._least_likeness = least_likeness
        self._tagger = tagger or Tagger()
        self._matcher = matcher or Matcher()
        self._logician = logician or LocalModel(_LOGICIAN)

    async def respond(self, change: Change, context: Context) -> Objections:
        named = await context.ask(self._tagger, Text(text=change.before))
        complaints = list(_lost_facts(change, named.entities))
        if (await context.ask(self._matcher, change)).cosine < self._least_likeness:
            complaints.append("It strays too far from the text. Keep everything that the text reports.")
        elif not complaints:
            complaints += await self._entailment_complaints(change, context)
        return Objections(complaints=tuple(complaints))

    async def _entailment_complaints(self, change: Change, context: Context) -> list[str]:
        async def entails(premise: str, hypothesis: str) -> float:
            call = Call([{"role": "user", "content": premise}], answers=[hypothesis])
            return float((await context.call(self._logician, call)).text)

        supported = await entails(change.before, change.after)
        if supported < _INVENTED:
            return ["It says something that the text does not. Add nothing."]
        if await entails(change.after, change.before) < _LOST:
            return ["It leaves out a fact. Keep everything that the text reports."]
        return []


def _lost_facts(change: Change, entities: Iterable[Entity]) -> Iterator[str]:
    before, after = _numbers(change.before), _numbers(change.after)
    names = [e.text for e in entities if e.kind in _NAMED and not _mentions(change.after, e.text)]
    if lost := [*dict.fromkeys(names), *(before[number] for number in before if number not in after)]:
        yield f"It must still mention {', '.join(map(quote, lost))}."
    if added := [after[number] for number in after if number not in before]:
        yield f"It must not add {', '.join(added)}."


def _numbers(text: str) -> dict[str, str]:
    """Each number without its commas, and as it was written."""
    return {number.replace(",", ""): number for number in _NUMBER.findall(text)}


def _mentions(text: str, name: str) -> bool:
    """Whether a text has a name."""
    if _AMERICA.fullmatch(name) and _AMERICA.search(text):
        return True
    spans = word_spans(name)
    start, end = spans[0][0], spans[-1][1]
    return re.search(rf"(?<!\w){re.escape(name[start:end])}(?!\w)", text, re.IGNORECASE) is not None
