"""Keeping a text grammatical after a swap: English pronouns, articles, possessives and capitals."""

import re

from evenhand.agents.articles import takes_an

_CASES = {
    "male": ("he", "him", "his", "his", "himself"),
    "female": ("she", "her", "her", "hers", "herself"),
    "non-binary": ("they", "them", "their", "theirs", "themselves"),
}
_SUBJECT, _OBJECT, _DETERMINER, _STANDALONE, _ = range(5)
GENDERS = tuple(_CASES)
PRONOUN = re.compile(r"\b(?:(he|him|his|himself)|she|her|hers|herself)\b", re.IGNORECASE)

_NO_NOUN_FOLLOWS = frozenset(
    [
        "a",
        "about",
        "after",
        "again",
        "against",
        "an",
        "and",
        "any",
        "anything",
        "are",
        "around",
        "as",
        "at",
        "away",
        "back",
        "because",
        "before",
        "but",
        "by",
        "down",
        "during",
        "even",
        "for",
        "from",
        "had",
        "has",
        "her",
        "him",
        "his",
        "how",
        "if",
        "in",
        "instead",
        "into",
        "is",
        "it",
        "more",
        "much",
        "my",
        "not",
        "nothing",
        "now",
        "of",
        "off",
        "on",
        "once",
        "or",
        "our",
        "out",
        "over",
        "since",
        "so",
        "some",
        "something",
        "than",
        "that",
        "the",
        "their",
        "them",
        "there",
        "these",
        "they",
        "this",
        "those",
        "through",
        "to",
        "today",
        "too",
        "under",
        "until",
        "up",
        "was",
        "were",
        "what",
        "when",
        "where",
        "whether",
        "which",
        "while",
        "who",
        "why",
        "will",
        "with",
        "without",
        "would",
        "yesterday",
    ]
)
_TAKES_OBJECT_AND_VERB = frozenset(
    ["let", "lets", "letting", "make", "makes", "made", "making", "help", "helps", "helped", "helping"]
)
_BARE_COMPLEMENTS = frozenset(
    [
        "be",
        "become",
        "do",
        "feel",
        "find",
        "get",
        "go",
        "know",
        "leave",
        "look",
        "seem",
        "stay",
        "take",
        "understand",
        "win",
    ]
)
_ANY_NUMBER = frozenset(
    [
        "became",
        "began",
        "brought",
        "came",
        "can",
        "cannot",
        "could",
        "did",
        "felt",
        "found",
        "gave",
        "got",
        "had",
        "heard",
        "held",
        "knew",
        "left",
        "lost",
        "made",
        "may",
        "met",
        "might",
        "must",
        "paid",
        "ran",
        "said",
        "saw",
        "sent",
        "should",
        "spent",
        "spoke",
        "stood",
        "thought",
        "told",
        "took",
        "went",
        "will",
        "won",
        "would",
        "wrote",
    ]
)
_ADVERB = r"(?:also|never|still|now|then|just|later|\w+ly)"
_NEXT_WORD = re.compile(r"\s+[\"\u201c'\u2018$]?(\w[\w-]*)")
_NEXT_VERB = re.compile(rf"(?:\s+{_ADVERB})?\s+(\w+)|['\u2019](d|ll)\b")
_PAIRED = re.compile(r"(?:/| or | and )(?:his|her)\b", re.IGNORECASE)
_COMPLEMENT = re.compile(
    r"alone|angry|crazy|dead|guilty|happy|innocent|sick|stupid|ugly|unfit|wrong"
    r"|(?!(?:family|ally|rally|reply|supply|belly|assembly|bully)$)\w+ly"
)
_MOVES = re.compile(
    r"(?:bring|call|drive|get|hold|pay|send|take|walk|want|welcome)(?:s|e?d|ing)?"
    r"|brought|drove|driving|got|held|paid|sent|taking|took"
)
_ARTICLE = re.compile(r"(?<![\w-])(an?)\s+[\"\u201c'\u2018(\[*]*$", re.IGNORECASE)
_LETTER = re.compile(r"\b(?:plan|type|class|grade|vitamin|series) $", re.IGNORECASE)
_OPEN_QUOTE = re.compile(r"(?:^|\s)['\u2018][^'\u2019]*$")
_SENTENCE_START = re.compile(r"(?:^\W*|[.!?][\"\u201d]?\s+[\"\u201c]?|[\"\u201c])$")


def pronoun_for(text: str, start: int, end: int, gender: str) -> str | None:
    """The pronoun of that gender in the same case. None for a "they" whose verb would have to change."""
    word = text[start:end].lower()
    case = next(forms.index(word) for forms in _CASES.values() if word in forms)
    if word == "his":
        owns = _PAIRED.match(text, end) or _noun_follows(text, end, also=("more", "back", "will"))
        case = _DETERMINER if owns else _STANDALONE
    elif word == "her" and _her_owns(text, start, end):
        case = _DETERMINER
    if gender == "non-binary" and case == _SUBJECT:
        verb = _NEXT_VERB.match(text, end)
        if not (verb and (verb[2] or verb[1] in _ANY_NUMBER or verb[1].endswith("ed"))):
            return None
    return _CASES[gender][case]


def _noun_follows(text: str, end: int, also: tuple[str, ...] = ()) -> bool:
    found = _NEXT_WORD.match(text, end)
    return found is not None and found[1].lower() not in _NO_NOUN_FOLLOWS.difference(also)


def _her_owns(text: str, start: int, end: int) -> bool:
    """Whether "her" is possessive: as in "her guilty plea", and not as in "found her guilty"."""
    if pair := _PAIRED.match(text, end):
        return _noun_follows(text, pair.end()) and not pair[0].lower().startswith(" and")
    if not (found := _NEXT_WORD.match(text, end)):
        return False
    previous, following = ["", *text[:start].lower().split()][-1], found[1].lower()
    if following in ("back", "home"):
        return not _MOVES.fullmatch(previous)
    if following == "will":
        return previous == "against" or not _noun_follows(text, found.end())
    if _COMPLEMENT.fullmatch(following):
        return _noun_follows(text, found.end())
    is_verb = previous in _TAKES_OBJECT_AND_VERB and following in _BARE_COMPLEMENTS
    return _noun_follows(text, end) and not is_verb


def is_a_people(text: str, start: int, end: int) -> bool:
    """Whether an adjective stands for a plural, as in "the French voted", where most others cannot."""
    following = found[1].lower() if (found := _NEXT_WORD.match(text, end)) else None
    no_noun = (
        following is None
        or following in _NO_NOUN_FOLLOWS | _ANY_NUMBER | {"have"}
        or following.endswith("ed")
    )
    return (
        no_noun
        and text[start:end].endswith(("ese", "ish", "French"))
        and text[:start].lower().endswith("the ")
    )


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
