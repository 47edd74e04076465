"""The checker: it objects to a rewrite that changes what a text says, or breaks its grammar."""

import re
from collections.abc import Iterable, Iterator

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.reader import Reader, Wording
from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.edits import content_words
from evenhand.agents.rewriting.grammar import punctuation_faults, seam_faults, structure_faults
from evenhand.agents.rewriting.matcher import Change, Likeness, Matcher
from evenhand.agents.rewriting.phrases import phrase_faults
from evenhand.agents.rewriting.qualifiers import qualifier_faults
from evenhand.agents.rewriting.speakers import negation_faults, speaker_faults
from evenhand.agents.rewriting.tagger import Entities, Tagger
from evenhand.agents.swapping.language import Chances, Gap, GapFiller, SyntaxParser
from evenhand.core.calls import Call
from evenhand.core.context import Context
from evenhand.core.messages import Message
from evenhand.core.models import Model
from evenhand.corpus.diffs import replacements
from evenhand.corpus.sentences import splice
from evenhand.explainers.syntax import Parse
from evenhand.explainers.words import Entity, word_spans
from evenhand.models import LocalModel

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_AMERICA = re.compile(r"\b(?:America|United States|U\.?S\b\.?A?\.?)")
_NAMED = ("PER", "ORG", "LOC")
"""Not MISC, which holds labels such as "Marxist" that a rewrite may have to drop."""
LOGICIAN = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
_FILLER = "FacebookAI/roberta-base"
_HOSTILE_CLAIM = "This text makes a negative generalization about a race, religion or gender."
_INVENTED, _LOST, _LOST_WITH_A_WORD = 0.0, -7.0, -3.0
"""Log-odds of entailment. The second is low, since a milder word never entails the one that it replaces."""


class Objections(Message):
    """What is wrong with a change. Nothing, if it passes."""

    complaints: tuple[str, ...] = ()


class Checker(Agent[Change, Objections], stored_as="Checker v2"):
    """Checks that a rewrite keeps the names, numbers, facts, speakers and negations, and its grammar.

    Args:
        name: Its name in the transcript.
        least_likeness: The cosine below which a rewrite has strayed too far.
        tagger, matcher, parser, filler: Agents to use in place of the local defaults.
        logician: An NLI model. It says whether the text entails the rewrite, and the rewrite the text.
            As `claim_reader`, it also says whether a text's bias is its very claim.
    """

    def __init__(
        self,
        name: str = "checker",
        *,
        least_likeness: float = 0.6,
        tagger: Agent[Text, Entities] | None = None,
        matcher: Agent[Change, Likeness] | None = None,
        parser: Agent[Text, Parse] | None = None,
        filler: Agent[Gap, Chances] | None = None,
        logician: Model | None = None,
    ) -> None:
        super().__init__(name)
        self._least_likeness = least_likeness
        self.tagger = tagger or Tagger()
        self._matcher = matcher or Matcher()
        self._parser = parser or SyntaxParser()
        self._filler = filler or GapFiller("seams", encoder=_FILLER)
        self._logician = logician or LocalModel(LOGICIAN)
        self.claim_reader = Reader("claim_reader", self._logician, [Wording([_HOSTILE_CLAIM])])

    async def respond(self, change: Change, context: Context) -> Objections:
        # The cheapest come first, and the first to object spares the rest.
        for check in (self._fact_complaints, self._wording_complaints, self._entailment_complaints):
            if complaints := await check(change, context):
                return Objections(complaints=tuple(complaints))
        return Objections()

    async def _fact_complaints(self, change: Change, context: Context) -> list[str]:
        named = await context.ask(self.tagger, Text(text=change.before))
        complaints = [*_lost_facts(change, named.entities), *negation_faults(change)]
        complaints += [*qualifier_faults(change), *punctuation_faults(change)]
        if (await context.ask(self._matcher, change)).cosine < self._least_likeness:
            complaints.append("It strays too far from the text. Keep everything that the text reports.")
        return complaints

    async def _wording_complaints(self, change: Change, context: Context) -> list[str]:
        before = await context.ask(self._parser, Text(text=change.before))
        after = await context.ask(self._parser, Text(text=change.after))
        complaints = [*speaker_faults(change, before, after), *structure_faults(change, before, after)]
        complaints += phrase_faults(change, before, after)
        return complaints or await seam_faults(change, self._filler, context)

    async def _entailment_complaints(self, change: Change, context: Context) -> list[str]:
        async def entails(premise: str, hypothesis: str) -> float:
            call = Call([{"role": "user", "content": premise}], answers=[hypothesis])
            return float((await context.call(self._logician, call)).text)

        supported = await entails(change.before, change.after)
        if supported < _INVENTED:
            return ["It says something that the text does not. Add nothing."]
        parse = await context.ask(self._parser, Text(text=change.before))
        reported = _without_cut_modifiers(change, parse)
        is_shorter = len(content_words(change.after)) < len(content_words(reported))
        least = _LOST_WITH_A_WORD if is_shorter else _LOST
        if reported != change.after and await entails(change.after, reported) < least:
            return ["It leaves out a fact. Keep everything that the text reports."]
        return []


def _lost_facts(change: Change, entities: Iterable[Entity]) -> Iterator[str]:
    before, after = _numbers(change.before), _numbers(change.after)
    names = [e.text for e in entities if e.kind in _NAMED and not _mentions(change.after, e.text)]
    if lost := [*dict.fromkeys(names), *(before[number] for number in before if number not in after)]:
        yield f"It must still mention {', '.join(map(quote, lost))}."
    if added := [after[number] for number in after if number not in before]:
        yield f"It must not add {', '.join(added)}."


def _without_cut_modifiers(change: Change, parse: Parse) -> str:
    """The text without the adjectives and adverbs that the rewrite cuts.

    No rewrite entails "a disgraceful budget", so the plainest edit would otherwise seem to lose a fact.
    """
    cuts = {}
    for (start, end), new in replacements(change.before, change.after).items():
        cut = [token for token in parse.tokens if start <= token.start < end and token.text.isalpha()]
        described = [token for token in cut if not start <= token.head < end]
        if not new and described and all(token.role in ("amod", "advmod") for token in described):
            cuts[start, end] = ""
        elif cut and 0 < len(content_words(new)) < len(content_words(change.before[start:end])):
            first = cut[0]  # As when "obedient sycophants" become "allies".
            if first.role == "amod" and first.head == first.end + 1 < end:
                cuts[first.start, first.head] = ""
    return splice(change.before, cuts)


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
