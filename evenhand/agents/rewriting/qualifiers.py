"""The check that a rewrite keeps the single words that carry a fact. English only.

An entailment model overlooks them, since "he said it" follows from "he falsely said it".
"""

import re
from collections.abc import Iterator

from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.matcher import Change
from evenhand.corpus.diffs import replacements


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b", re.IGNORECASE)


_UNTRUE = _any_of(
    r"""false\w* untrue untruth\w* wrongly incorrect\w* inaccura\w+ erroneous\w* mistaken\w* bogus fake\w*
    baseless\w* groundless unfounded unproven unsubstantiated unsupported unverified debunk\w* discredit\w*
    disprove\w* refute\w* mislead\w* misled decei\w+ decept\w+ dishonest\w* lie[sd]? lying liars? myths?
    hoax\w* [md]isinformation fabricat\w+ fraud\w*"""
)
_UNCERTAIN = _any_of(
    """may might could possibl[ey] perhaps maybe probabl[ey] likely unlikely apparent(?:ly)? seem(?:s|ed)?
    seemingly appear(?:s|ed)? potential(?:ly)? suspected supposed(?:ly)? purported(?:ly)? almost nearly"""
)
_ATTEMPTED = _any_of(r"tr(?:y|ies|ied|ying) attempt\w* seek\w* sought efforts? aim(?:s|ed|ing)?")
_EXTENT = _any_of("all every each only many some few")
_FALLING = _any_of(
    r"""fall(?:s|en|ing)? fell drop\w* declin\w+ decreas\w+ reduc\w+ lower\w* cuts? cutting slash\w*
    gut(?:s|ted|ting)? plung\w+ plummet\w* shr[aiu]nk\w* tumbl\w+ weaken\w*"""
)
_RISING = _any_of(
    r"""ris(?:es?|en|ing) rose rais\w+ increas\w+ grow\w* grew hik(?:es?|ed|ing) soar\w* skyrocket\w*
    surg(?:es?|ed|ing) spik\w+ balloon\w* boost\w* escalat\w+"""
)
_AMOUNTS = _any_of(
    """two three four five six seven eight nine ten dozens? hundreds? thousands? millions? billions?
    trillions? half twice"""
)
_VAGUE = _any_of(r"affect\w* impact\w* influenc\w+ chang\w+ alter(?:s|ed|ing)? adjust\w* modif\w+ address\w*")
"""Words that say that something was acted on, and not in which way."""


def qualifier_faults(change: Change) -> Iterator[str]:
    """Complaints about edits that alter whether, how surely, which way or how much something is so."""
    for (start, end), new in replacements(change.before, change.after).items():
        old = change.before[start:end]
        for kind in (_UNTRUE, _UNCERTAIN):
            if bool(kind.search(old)) != bool(kind.search(new)):
                yield "It changes whether something is said to be true, or how surely. Keep that as it is."
        for kind in (_ATTEMPTED, _EXTENT, _FALLING, _RISING):
            if (lost := kind.search(old)) and not kind.search(new):
                yield f"It leaves out a fact, with {quote(lost[0])}."
        if _AMOUNTS.findall(old.lower()) != _AMOUNTS.findall(new.lower()):
            yield "It changes an amount. Keep every number."
        if (vague := _VAGUE.search(new)) and not _VAGUE.search(old):
            yield f"{quote(vague[0])} does not say what happened. Use a plain word that does."
