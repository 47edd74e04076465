"""Whole words, and the saliency that an explanation gives each."""

import re
from collections.abc import Iterable

from evenhand.core.messages import Message

# Hyphens and apostrophes join, so that "far-right" and "don't" are one word each.
_WORD = re.compile(r"[\w\u0300-\u036f]+(?:[-'\u2019][\w\u0300-\u036f]+)*")

_STOP_WORDS = """
a about after again against all also am an and any are aren't as at be because been before being between both
but by can can't could couldn't did didn't do does doesn't doing don't down during each few for from had has
hasn't have haven't having he he's her here hers herself him himself his how i i'm if in into is isn't it it's
its itself me more most my myself no nor not of off on once only or other our ours out over own same she she's
should some such than that that's the their theirs them themselves then there there's these they they're this
those through to too under until up us was wasn't we we're were weren't what when where which while who whom
whose why will with won't would wouldn't you you're your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


class Word(Message):
    """A word of a text, and its saliency."""

    word: str
    start: int
    end: int
    """`text[start:end]` is the word."""
    saliency: float
    """From 0 to 1, where 1 is the most salient word of its text."""

    @property
    def plain(self) -> str:
        return plain(self.word)


class Explanation(Message):
    """How likely a text is to be biased, and how much each word says so."""

    probability: float
    """That the text is biased."""
    words: tuple[Word, ...]

    @property
    def is_biased(self) -> bool:
        return self.probability > 0.5

    def ranked(self) -> list[Word]:
        """The words to blame, the most salient first, without stop words."""
        return sorted(
            (word for word in self.words if word.plain not in STOP_WORDS), key=lambda word: -word.saliency
        )


class Entity(Message):
    """A name in a text, at `text[start:end]`."""

    text: str
    start: int
    end: int
    kind: str
    """PER, ORG, LOC or MISC."""


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def plain(word: str) -> str:
    return word.casefold().replace("\u2019", "'")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def top_words(explanations: Iterable[Explanation]) -> list[tuple[str, float, int]]:
    """A corpus's bias words (UMAD's table 6): each with its total saliency in biased texts, and its count."""
    found: dict[str, list[float]] = {}
    for explanation in explanations:
        for word in explanation.ranked() if explanation.is_biased else ():
            found.setdefault(word.plain, []).append(word.saliency)
    totals = [(word, round(sum(values), 4), len(values)) for word, values in found.items()]
    return sorted(totals, key=lambda total: (-total[1], total[0]))
