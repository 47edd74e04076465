"""Keeping a text grammatical after a swap: English pronouns, articles, possessives and capitals."""

import re

from evenhand.agents.articles import takes_an
from evenhand.explainers.syntax import Parse, Token

_CASES = {
    "male": ("he", "him", "his", "his", "himself"),
    "female": ("she", "her", "her", "hers", "herself"),
    "non-binary": ("they", "them", "their", "theirs", "themselves"),
}
GENDERS = tuple(_CASES)
_ANY = "he|him|his|himself|she|her|hers|herself"
_EITHER = rf"\b(?:(?:{_ANY})(?:/| or )(?:{_ANY})|s/he)\b|\(s\)he\b"
PRONOUN = re.compile(rf"(?P<either>{_EITHER})|\b(?:(?P<male>he|him|his|himself)|{_ANY})\b", re.IGNORECASE)
"""A gendered pronoun, or a pair such as "he or she" that stands for either gender."""
OBJECT, DETERMINER, STANDALONE = 1, 2, 3

_ARTICLE = re.compile(r"(?<![\w-])(an?)\s+[\"\u201c'\u2018(\[*]*$", re.IGNORECASE)
_LETTER = re.compile(r"\b(?:plan|type|class|grade|vitamin|series) $", re.IGNORECASE)
_OPEN_QUOTE = re.compile(r"(?:^|\s)['\u2018][^'\u2019]*$")
_SENTENCE_START = re.compile(r"(?:^\W*|[.!?][\"\u201d]?\s+[\"\u201c]?|[\"\u201c])$")


def pronoun_for(word: str, gender: str, case: int | None = None) -> str:
    """The pronoun of that gender in the same case. "His" and "her" are determiners unless `case` is given."""
    word = word.lower()
    if case is None:
        cases = next(forms for forms in _CASES.values() if word in forms)
        case = DETERMINER if word == cases[DETERMINER] else cases.index(word)
    return _CASES[gender][case]


def agrees_with_they(parse: Parse, pronoun: Token) -> bool:
    """Whether "they" could replace "he" or "she" with no change to any verb."""
    if not pronoun.role.startswith("nsubj"):
        return False
    for token in parse.tokens:
        verb = parse.head_of(token) if token.role.startswith("aux") else token
        subjects = [*parse.dependents(verb, "nsubj", "nsubjpass", "csubj", "expl")]
        while not subjects and verb.role == "conj":  # It shares the subject of the verb before "and".
            subjects = [*parse.dependents(verb := parse.head_of(verb), "nsubj", "nsubjpass")]
        is_singular = token.tag == "VBZ" or token.text.lower() == "was"
        # A tagger can take "leaves" for a noun, so a verb of the pronoun's own is judged by its ending.
        if token.text.lower().endswith("s") if pronoun in subjects else is_singular and not subjects:
            return False
    return True


def fit(text: str, start: int, end: int, word: str, *, was_proper: bool) -> tuple[int, int, str]:
    """A word made to fit a span, and the span widened to any article or apostrophe that changes with it."""
    old = text[start:end]
    is_vowel = takes_an(word)
    if old.isupper() and len(old) > 1:
        word = word.upper()
    elif text.islower():
        word = word.lower()
    elif old[0].isupper() and (not was_proper or _SENTENCE_START.search(text, max(start - 8, 0), start)):
        word = word[0].upper() + word[1:]

    apostrophe = text[end : end + 1] if text[end : end + 1] in ("'", "\u2019") else ""
    after = text[end + 1 : end + 2]
    if apostrophe and old.endswith("s") and not word.endswith("s") and not after.isalpha():
        if not _OPEN_QUOTE.search(text[:start]):
            word, end = f"{word}{apostrophe}s", end + 1
    elif apostrophe and after == "s" and old.endswith(("men", "people", "children")) and word.endswith("s"):
        word, end = word + apostrophe, end + 2

    article = _ARTICLE.search(text, max(start - 8, 0), start)
    if article and not (article[1] == "A" and _LETTER.search(text, 0, article.start())):
        wanted = article[1][0] + ("N" if old.isupper() else "n") * is_vowel
        if wanted != article[1]:
            word, start = wanted + text[article.end(1) : start] + word, article.start()
    return start, end, word
