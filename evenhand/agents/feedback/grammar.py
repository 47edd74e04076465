"""Made-up feedback whose stances are known, from the grammar in data/feedback_phrases.toml."""

import re
import tomllib
from importlib import resources
from random import Random
from typing import NamedTuple

from evenhand.agents.feedback.marker import GENDERED_PRONOUNS
from evenhand.explainers.words import word_spans, words_of

PHRASES = resources.files("evenhand") / "data" / "feedback_phrases.toml"
_OPPOSITE = {"problem": "fine", "fine": "problem"}
_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"<([+-]?)(\w+)(?::(\w+))?>|\b([XYN])\b")
_THING = re.compile(r"`([^`]*)`|\[([^]]*)\]")
_LABELLED = re.compile(r"\u27e6(\w+) (\w+) (.*?)\u27e7")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?] ))(\u27e6\w+ \w+ |)(\w)")
_DOUBLED = re.compile(r"drop|flag|unflag|get|let|put|cut|ban|strip|skip|omit|set|tag")


class Example(NamedTuple):
    feedback: str
    text: str
    """Only a bag of words, since the network is told no more than which words the text has."""
    attribute: str
    stances: list[str]
    """For each word of the feedback: problem, fine or neither."""


class Grammar:
    """Draws pieces of feedback at random, with slips of typing."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._tables = {
            table: {name: re.split(r" ; |\n", choices.strip()) for name, choices in lists.items()}
            for table, lists in tomllib.loads(PHRASES.read_text("utf-8")).items()
        }

    def example(self) -> Example:
        random = self._random
        attribute = random.choice(self._tables["lists"]["attributes"])
        labelled = self._expand("<feedback>", random.choice(list(_OPPOSITE))).replace("ATTR", attribute)
        if random.random() < 0.3:
            labelled = labelled.replace("n't", "nt")
        if random.random() < 0.5:
            labelled = _SENTENCE_START.sub(lambda found: found[1] + found[2].upper(), labelled)
        feedback, text, position, stance_at = "", [], 0, dict[int, str]()
        for found in _LABELLED.finditer(labelled):
            stance, source, said = found.groups()
            feedback += self._mistype(labelled[position : found.start()])
            if source == "text" and random.random() < 0.95:
                text.append(said)
            said = self._mistype(said)
            stance_at |= dict.fromkeys(range(len(feedback), len(feedback) + len(said)), stance)
            feedback, position = feedback + said, found.end()
        feedback += self._mistype(labelled[position:]) + random.choice(["", "", "."])
        # A text also shares words with the feedback by chance.
        text += [word for word in words_of(feedback) if random.random() < 0.06]
        text += [word for word in sorted(GENDERED_PRONOUNS) if random.random() < 0.5]
        stances = [stance_at.get(start, "neither") for start, _ in word_spans(feedback)]
        return Example(feedback, " ".join(text), attribute, stances)

    def _expand(self, pattern: str, stance: str) -> str:
        while _CHOICE.search(pattern):
            pattern = _CHOICE.sub(lambda found: self._random.choice(found[1].split("|")), pattern)
        return _SLOT.sub(lambda slot: self._fill(slot, stance), pattern)

    def _fill(self, slot: re.Match[str], stance: str) -> str:
        sign, name, form, letter = slot.groups()
        if letter == "N":
            return _labelled("neither", "text", self._random.choice(self._tables["fine"]["word"]))
        if letter:
            own = stance if letter == "X" else _OPPOSITE[stance]
            return _THING.sub(
                lambda found: _labelled(own, "text" if found[1] else "description", found[1] or found[2]),
                self._expand("<things>", own),
            )
        if name in ("same", "opposite"):
            return self._expand("<clause>", stance if name == "same" else _OPPOSITE[stance])
        table = {"": "lists", "+": stance, "-": _OPPOSITE[stance]}[sign]
        return _inflect(self._expand(self._random.choice(self._tables[table][name]), stance), form)

    def _mistype(self, words: str) -> str:
        def slip(found: re.Match[str]) -> str:
            word, place = found[0], self._random.randrange(1, len(found[0]) - 1)
            return word[:place] + word[place + 1 :] if self._random.random() < 0.02 else word

        return re.sub(r"[a-z]{6,}", slip, words)


def _labelled(stance: str, source: str, words: str) -> str:
    return f"\u27e6{stance} {source} {words}\u27e7"


def _inflect(phrase: str, form: str | None) -> str:
    verb, space, rest = phrase.partition(" ")
    if form == "ing":
        verb = (verb + verb[-1] if _DOUBLED.fullmatch(verb) else verb.removesuffix("e")) + "ing"
    elif form == "s":
        verb = "has" if verb == "have" else re.sub(r"(?<![aeiou])y$", "ie", verb) + "s"
    return verb + space + rest
