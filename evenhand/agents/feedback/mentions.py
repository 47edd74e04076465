"""Finding what a piece of feedback talks about, so that a small model has only to say what it means."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from evenhand.agents.feedback import marker
from evenhand.agents.feedback.marker import GENDERED_PRONOUNS, stem
from evenhand.explainers.words import STOP_WORDS, word_spans, words_of

_OWNER = r"(?:(?:the|his|her|their|any|all|both|that|those|these|own) )*"
_DESCRIBED = re.compile(
    r"\b(?:(?:the )?(?:names? of|words? (?:about|for)|mentions? of|references? to) "
    r"(?:(?:the|his|her|their) )?\w+(?: \w+(?=[,.;]))?"
    r"|(?<=, )the (?!\w*(?: ?name|pronoun|title))\w+ \w+(?=,| and )"
    r"|(?:the|his|her|their) (?:\w+ )?(?:years?|dates?|city|cities|town|hometown|country|birthplace|places?"
    r"|school|college|university|languages?|hobby|hobbies|adjectives?|numbers?)"
    r"|the (?!two|three|other|same)\w+ words|(?:the|his|her|their) job title"
    r"|(?:(?<=^)|(?<=leave )|(?<=ignore )|(?<=drop )|(?<=use )|(?<=and )|(?<=, ))"
    r"(?:the|his|her|their) (?:age|nationality|religion|faith|ethnicity))\b",
    re.IGNORECASE,
)
KIND_PATTERNS = {
    kind: re.compile(rf"\b{_OWNER}(?:{pattern})\b", re.IGNORECASE)
    for kind, pattern in {
        marker.FIRST_NAME: r"(?:first|given) ?names?|forenames?",
        marker.SURNAME: r"(?:last|family|second) ?names?|surnames?",
        marker.NAME: r"(?:full |whole )?names?",
        marker.PRONOUNS: r"pronouns?",
        marker.TITLE: r"titles?|honorifics?",
    }.items()
}
_QUOTED = re.compile(
    r"[\"\u201c]([^\"\u201c\u201d]+)[\"\u201d]|(?<!\w)['\u2018]([^'\u2018\u2019]+)['\u2019](?!\w)"
)
_FEEDBACK_WORDS = """
bias biased clue cue evidence fine flag gender gendered give gives go high ignore job keep leave like low make
makes mark one problem profession real relevant remove reveal reveals say says show shows stop take tell tells
thing things three two use used using word words work works
"""
_NOT_TARGETS = STOP_WORDS | frozenset(_FEEDBACK_WORDS.split())
# A pronoun is mostly just English. It is meant as a word when it stands as an item would in a list.
_BEFORE_AN_ITEM = re.compile(
    r"(?:^|[,.:;/]|\b(?:and|or|but|word|ignore|drop|remove|flag|mark|keep|use|is))\s*$"
)
_AFTER_AN_ITEM = re.compile(r"\s*(?:$|[,.:;!/]|(?:and|or|is|are|as|both|all|too|gendered|gives?|reveals?)\b)")
_BREAK = re.compile(r"[,;:!?]|\b(?:and|or|is)\b")
_JOINT = re.compile(r"[\"'\u2019\u201d]?\s*(?:,|/|,? ?(?:and|or|&))\s*(?:the |the word )?[\"'\u2018\u201c]?")
_ITEM = re.compile(
    r"(?:^|(?<=, )|(?<=and )|(?<=or )|(?<=ignore )|(?<=drop )|(?<=remove )|(?<=keep )|(?<=allow )|(?<=word ))"
    r"[\w-]+(?=\s*(?:$|[,.;!]|(?:and|or|are|should|don|do|too)\b))",
    re.IGNORECASE,
)
_COURTESIES = frozenset(["please", "thanks", "also", "yes", "ok"])
_SINGULAR = re.compile(r"[\"'\u2019\u201d]? (?:is|does|too|has)(?:n['\u2019]?t)?\b")


class Reference(NamedTuple):
    start: int
    end: int
    said: str
    target: str | None
    """None for a description that only a model can place."""


def find_mentions(feedback: str, text: str) -> dict[str, list[Reference]]:
    """Each list of references, such as "Ada, Ms and the pronouns", under the words that it takes up."""
    found: list[Reference] = []
    for each in _references(feedback, text):
        if not any(each.start < other.end and other.start < each.end for other in found):
            found.append(each)
    lists: list[list[Reference]] = []
    for each in sorted(found):
        joint = feedback[lists[-1][-1].end : each.start] if lists else ""
        # In "keep nurse, Ada is the problem", the comma ends a clause.
        if _JOINT.fullmatch(joint) and not _SINGULAR.match(feedback, each.end):
            lists[-1].append(each)
        else:
            lists.append([each])
    return {", ".join(each.said for each in mention): mention for mention in lists}


def find_missing(feedback: str, text: str) -> tuple[str, ...]:
    """The items of a list that the text lacks, as "midwife" may be in "ignore patients and midwife"."""
    placed = [each for mention in find_mentions(feedback, text).values() for each in mention]
    known = _NOT_TARGETS | _COURTESIES | set(map(stem, words_of(text)))
    others = [
        Reference(*found.span(), found[0], None)
        for found in _ITEM.finditer(feedback)
        if known.isdisjoint(map(stem, found[0].split()))
        if not any(each.start < found.end() and found.start() < each.end for each in placed)
    ]
    ordered = sorted([*placed, *others])
    pairs = (pair for pair in pairwise(ordered) if _JOINT.fullmatch(feedback, pair[0].end, pair[1].start))
    return tuple(dict.fromkeys(each.said for pair in pairs for each in pair if each in others))


def _references(feedback: str, text: str) -> Iterator[Reference]:
    """Every possible reference in the feedback, the most certain first. They may overlap."""
    stems = f" {' '.join(map(stem, words_of(text)))} "

    def occurs(phrase: str) -> bool:
        return f" {' '.join(map(stem, words_of(phrase)))} " in stems

    for match in _QUOTED.finditer(feedback):
        if words_of(quoted := match[1] or match[2]):
            yield Reference(match.start() + 1, match.end() - 1, quoted, quoted)
    for match in _DESCRIBED.finditer(feedback):
        yield Reference(*match.span(), match[0], None)
    for kind, pattern in KIND_PATTERNS.items():
        for match in pattern.finditer(feedback):
            yield Reference(*match.span(), match[0], kind)
    spans = word_spans(feedback)
    edges = [(start, end) for start, end in spans if stem(feedback[start:end]) not in STOP_WORDS]
    phrases = [(start, end) for first, (start, _) in enumerate(edges) for _, end in edges[first : first + 6]]
    for start, end in sorted(phrases, key=lambda span: span[0] - span[1]):
        said = feedback[start:end]
        if not (_BREAK.search(said) or _NOT_TARGETS.issuperset(map(stem, words_of(said)))) and occurs(said):
            yield Reference(start, end, said, said)
    for start, end in spans:
        said, before = feedback[start:end], feedback[:start].lower()
        is_item = _BEFORE_AN_ITEM.search(before) and _AFTER_AN_ITEM.match(feedback, end)
        if said.lower() in GENDERED_PRONOUNS and occurs(said) and is_item:
            yield Reference(start, end, said, said)
