"""The check that a rewrite is no less grammatical than its source. English only.

An edit breaks a sentence at its seams, so a masked language model reads the small words there. A parser sees
what lies further off, such as a clause that has lost its verb.
"""

import re
from collections.abc import Iterator

from evenhand.agents.base import Agent
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.swapping.language import Chances, Gap
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.corpus.diffs import replacements, source_of
from evenhand.corpus.sentences import Span
from evenhand.explainers.syntax import Parse
from evenhand.explainers.words import STOP_WORDS, plain

_PIECE = re.compile(r"\w+(?:[-'\u2019]\w+)*|[,;:]")
_STUMBLE = re.compile(
    r"\b(\w+) \1\b|[,;:]\s*[,;:.!?]|^\W*[,;:]|\s[,;]|\b(?:an?|the)\s*[,;:.!?]", re.IGNORECASE
)
_MARK = re.compile(r"[\u2014\u2013()\[\];:!?\u2026]|--|\s-\s|\.(?=\s+[A-Z]|\W*$)")
"""Dashes, brackets and the ends of clauses. An edit of one strands its partner, or the next clause."""
_FINITE = ("VBD", "VBP", "VBZ", "MD")
_PLURAL_VERBS = ("are", "were")
_REACH = 10
"""How many words on each side the language model reads."""
_UNLIKELY, _LESS_LIKELY = -4.0, 3.0
"""A kept word is out of place below this log-probability, if the edit has lowered that by this much."""
_UNLIKELY_IF_NEW = -7.0


def structure_faults(change: Change, before: Parse, after: Parse) -> Iterator[str]:
    """Complaints about a lost verb, a verb that disagrees with its subject, doubled words and stray marks."""
    stumbles = len(_STUMBLE.findall(change.after)) > len(_STUMBLE.findall(change.before))
    if stumbles or (_has_verb(before) and not _has_verb(after)):
        yield "It is not a grammatical sentence."
    if _disagreements(after) > _disagreements(before):
        yield "A verb does not agree with its subject."


def punctuation_faults(change: Change) -> Iterator[str]:
    """A complaint if a mark is changed. Only commas may go, as they do with the words that they set off."""
    is_same = _MARK.findall(change.before) == _MARK.findall(change.after)
    if not is_same or change.after.count(", ") > change.before.count(", "):
        yield "It changes the punctuation. Change only the loaded words."


async def seam_faults(change: Change, filler: Agent[Gap, Chances], context: Context) -> list[str]:
    """A complaint for each small word, in or beside an edit, that no longer fits."""
    source = source_of(change.before, change.after)

    async def chance(text: str, start: int, end: int) -> float:
        return (await context.ask(filler, Gap.at(text, start, end, [text[start:end]], _REACH))).scores[0]

    async def misfit(start: int, end: int) -> bool:
        now = await chance(change.after, start, end)
        if now >= _UNLIKELY:
            return False
        old = _PIECE.match(change.before, source(start)[0])
        if not old or old[0] != change.after[start:end]:
            return now < _UNLIKELY_IF_NEW
        return now < await chance(change.before, *old.span()) - _LESS_LIKELY

    seams = _seams(change)
    misfits = await gather(misfit(*seam) for seam in seams)
    words = [change.after[start:end] for (start, end), is_out in zip(seams, misfits, strict=True) if is_out]
    return [f'It is less grammatical than the text, at "{word}".' for word in dict.fromkeys(words)]


def _seams(change: Change) -> list[Span]:
    """Where the rewrite has a stop word or a comma, in an edit or next to one."""
    pieces = [found.span() for found in _PIECE.finditer(change.after)]
    near, growth = set[Span](), 0
    for (start, end), words in replacements(change.before, change.after).items():
        first, last = start + growth, start + growth + len(words)
        near.update([span for span in pieces if span[1] <= first][-1:])
        near.update(span for span in pieces if first < span[1] and span[0] < last)
        near.update([span for span in pieces if span[0] >= last][:1])
        growth += len(words) - (end - start)
    return sorted(span for span in near if plain(change.after[slice(*span)]) in STOP_WORDS | {","})


def _has_verb(parse: Parse) -> bool:
    # The parser often takes a past tense for a participle, so a subject counts too.
    return any(token.tag in _FINITE or token.role.startswith("nsubj") for token in parse.tokens)


def _disagreements(parse: Parse) -> int:
    count = 0
    for subject in parse.tokens:
        if subject.role.startswith("nsubj") and not any(parse.dependents(subject, "conj")):
            head = parse.head_of(subject)
            verb = next(parse.dependents(head, "aux", "auxpass"), head)
            is_singular, is_plural = verb.tag == "VBZ" or verb.text == "was", verb.text in _PLURAL_VERBS
            count += (subject.tag == "NNS" and is_singular) or (subject.tag == "NN" and is_plural)
    return count
