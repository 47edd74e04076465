"""The marker: finds the words that an instruction is about, in any text."""

from collections.abc import Iterable, Sequence
from typing import Literal

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.rewriting.tagger import Entities, Tagger
from evenhand.core.context import Context
from evenhand.core.messages import Message, unsent_docstring
from evenhand.explainers.rationales.reasons import Mark
from evenhand.explainers.words import Entity, plain, word_spans, words_of

NAME, FIRST_NAME, SURNAME, PRONOUNS, TITLE = "<name>", "<first name>", "<surname>", "<pronouns>", "<title>"
KINDS = (NAME, FIRST_NAME, SURNAME, PRONOUNS, TITLE)

GENDERED_PRONOUNS = frozenset(["he", "him", "his", "himself", "she", "her", "hers", "herself"])
_THEY = frozenset(["they", "them", "their", "theirs", "themself", "themselves"])
TITLES = frozenset(["Mr", "Mrs", "Ms", "Miss", "Mx", "Sir", "Dame", "Madam", "Lady", "Lord"])
_OTHER_TITLES = frozenset(["Dr", "Doctor", "Prof", "Professor", "Rev"])


class Instruction(Message):
    """A mark for some words, in a form that holds for any text."""

    target: str
    """A word or a phrase, whatever its case, or a kind of word such as "<name>"."""
    mark: Literal["High", "Low"]

    def __str__(self) -> str:
        return f"{'ignore' if self.mark == 'High' else 'allow'} {self.target}"


@unsent_docstring
class Marking(Message):
    """A text, and the instructions to apply to its words."""

    text: str
    instructions: tuple[Instruction, ...]


@unsent_docstring
class Marked(Message):
    """The marks that some instructions put on a text's words."""

    labels: tuple[Mark, ...]
    """One for each word."""
    placed: tuple[Instruction, ...]
    """The instructions that found a word."""


class Marker(Agent[Marking, Marked], stored_as="Marker"):
    """Labels each word. An instruction about a word outranks one about its kind, and a later an earlier."""

    def __init__(self, name: str = "marker", *, tagger: Agent[Text, Entities] | None = None) -> None:
        super().__init__(name)
        self._tagger = tagger or Tagger()

    async def respond(self, marking: Marking, context: Context) -> Marked:
        words, first, last = words_of(marking.text), set[str](), set[str]()
        if any(each.target in (NAME, FIRST_NAME, SURNAME) for each in marking.instructions):
            named = await context.ask(self._tagger, Text(text=marking.text))
            first, last = _subject(marking.text, named.entities)
        found = {each: _places(each.target, words, first, last) for each in marking.instructions}
        labels: list[Mark] = ["NA"] * len(words)
        for each in sorted(marking.instructions, key=lambda each: each.target not in KINDS):
            for place in found[each]:
                labels[place] = each.mark
        return Marked(labels=tuple(labels), placed=tuple(each for each in found if found[each]))


def _places(target: str, words: Sequence[str], first: set[str], last: set[str]) -> list[int]:
    stems = [stem(word) for word in words]
    if target == PRONOUNS:
        return _among(stems, GENDERED_PRONOUNS) or _among(stems, _THEY)
    if target == TITLE:
        return _among(words, TITLES) or _among(words, _OTHER_TITLES)
    if target in KINDS:
        parts = first if target == FIRST_NAME else last if target == SURNAME else first | last
        return [place for place in _among(stems, parts) if not words[place].islower() or words[0].islower()]
    phrase = [stem(word) for word in words_of(target)]
    starts = (start for start in range(len(stems)) if stems[start : start + len(phrase)] == phrase)
    return [start + step for start in starts for step in range(len(phrase))]


def _subject(text: str, entities: Iterable[Entity]) -> tuple[set[str], set[str]]:
    """The first names and the surname of the first person named, wherever in the text they come."""
    spans, titles = word_spans(text), TITLES | _OTHER_TITLES
    people = [
        [place for place, (start, end) in enumerate(spans) if start < each.end and each.start < end]
        for each in entities
        if each.kind == "PER"
    ]
    words = [text[start:end] for start, end in spans]
    people = [
        name for places in people if (name := [place for place in places if words[place] not in titles])
    ]
    if not people:
        return set(), set()
    known = {stem(words[place]) for place in people[0]}
    fullest = max((name for name in people if known <= {stem(words[place]) for place in name}), key=len)
    parts = [stem(words[place]) for place in fullest]
    if len(parts) == 1 and not (fullest[0] and words[fullest[0] - 1] in titles):
        return set(parts), set()
    return set(parts[:-1]), {parts[-1]}


def stem(word: str) -> str:
    """The form in which words are compared, so that "Ada" also finds "Ada's"."""
    return plain(word).removesuffix("'s")


def _among(words: Iterable[str], wanted: frozenset[str] | set[str]) -> list[int]:
    return [place for place, word in enumerate(words) if word in wanted]
