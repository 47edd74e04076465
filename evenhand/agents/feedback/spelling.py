"""Matching the words of a piece of feedback to those of its text, through slips of typing."""

from difflib import get_close_matches

from evenhand.agents.feedback.marker import GENDERED_PRONOUNS, stem
from evenhand.explainers.words import STOP_WORDS, words_of

PLAIN, IN_TEXT, ATTRIBUTE = range(3)
_KIND_WORDS = ("name", "names", "first", "last", "surname", "pronoun", "pronouns", "title", "honorific")
_SHORTEST_CORRECTED, _LIKENESS = 5, 0.8


def respell(feedback: str, text: str) -> list[str]:
    """The stem of each word of the feedback, or of the word that it nearly spells."""
    known = [*dict.fromkeys(map(stem, words_of(text))), *_KIND_WORDS]

    def nearest(word: str) -> str:
        if word in known or word in STOP_WORDS or len(word) < _SHORTEST_CORRECTED or not word.isalpha():
            return word
        # A slip seldom changes the first letter or the length, unlike "male" for "female".
        alike = [each for each in known if each[0] == word[0] and abs(len(each) - len(word)) <= 1]
        return next(iter(get_close_matches(word, alike, 1, _LIKENESS)), word)

    return [nearest(stem(word)) for word in words_of(feedback)]


def cues_for(feedback: str, text: str, attribute: str) -> tuple[int, ...]:
    """For each word of the feedback, whether the text has it, or it names the attribute."""
    in_text = set(map(stem, words_of(text))) - (STOP_WORDS - GENDERED_PRONOUNS)
    named = set(map(stem, words_of(attribute.replace("_", " "))))
    return tuple(
        IN_TEXT if word in in_text else ATTRIBUTE if word in named else PLAIN
        for word in respell(feedback, text)
    )
