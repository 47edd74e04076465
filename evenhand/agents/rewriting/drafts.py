"""Checks on a model's draft rewrite: facts to keep, refusals and added comments. English only."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from evenhand.core.models import Model
from evenhand.explainers.words import STOP_WORDS, word_spans
from evenhand.models import LocalModel

_DECLINING = re.compile(
    r"[^.!?\n]*(?:^\W*sorry\b|\bas an AI\b|\bI(?: (?:must |have to )?(?:decline|refuse|apologi[sz]e)"
    r"| (?:can't|cannot|can not|won't|will not|don't feel comfortable)"
    r"|(?:'m| am) (?:sorry|unable|not able|not comfortable|not going)))[^.!?\n]*",
    re.IGNORECASE,
)
_ASIDES = re.compile(
    r"^\W*(?:sure|certainly|of course|okay|absolutely)\b(?=[,.]| thing)"
    r"|\b(?:neutral|unbiased|rewritten|revised|original|edited) (?:version|text|sentence|rewrite|wording)\b"
    r"|\bI(?:'ve| have)? (?:removed|replaced|changed|rewrote|rewritten)\b|\bloaded words?\b|\bnote(?=:)",
    re.IGNORECASE,
)
_LEAD_IN_END = re.compile(r"[:!]\s+\S")
_LEAD_IN = re.compile(rf"^[^:!\n]{{1,80}}(?={_LEAD_IN_END.pattern})")
"""As in "Rewritten: ...". A text can have one of its own, as many headlines do."""
_ABOUT_TEXT = re.compile(r"\b(?:the|this) (?:text|passage)\b", re.IGNORECASE)
_WRAPPED = re.compile(r'```\w*\n?(.*?)\s*```|["\u201c]([^"\u201c\u201d]*)["\u201d]', re.DOTALL)
_FACT = re.compile(r"\b[A-Z][\w-]+(?: [A-Z][\w-]+)*|\b\d+(?:[.,]\d+)*")
_FILLER = STOP_WORDS | {"cannot", "here's"}


def facts_in(text: str) -> list[str]:
    """The likely names and numbers in a text."""
    words = re.findall(r"\b[^\W\d]{4,}", text)
    is_headline = sum(word[0].isupper() for word in words) > 0.8 * len(words)
    facts = []
    for found in _FACT.finditer(text):
        parts = [part for part in found[0].split() if part.lower() not in STOP_WORDS]
        # The first word has a capital anyway, so it counts only as an owner or as part of a longer name.
        is_first = (
            not any(map(str.isalnum, text[: found.start()])) and _straight(text[found.end() :][:2]) != "'s"
        )
        if parts and (parts[0][0].isdigit() or not (is_headline or (is_first and " " not in found[0]))):
            facts.append(" ".join(parts))
    return list(dict.fromkeys(facts))


def without_names(text: str, words: Iterable[str]) -> list[str]:
    """Those of a text's words that are no part of a name or a number."""
    names = tuple(part for fact in facts_in(text) for part in fact.split())
    return [word for word in words if not word.startswith(names)]


def is_refusal(text: str, draft: str) -> bool:
    """Whether a draft declines the task. Declining words that it keeps from the text do not count."""
    said = _words(text)
    kept = len(said & _words(draft)) / max(len(said), 1)
    clauses = _DECLINING.findall(_straight(draft))
    return any(kept < 1 / 3 or _share_new(clause, said) > 0.5 for clause in clauses)


def object_to(text: str, draft: str) -> str | None:
    """A complaint if the draft is not the rewritten text alone."""
    said, draft = _words(text), _straight(unwrap(text, draft))
    if not any(map(str.isalnum, draft)):
        return '"rewrite" holds no words.'
    if len(draft) >= _too_long(text) - 2:  # It may have been wrapped in quotation marks.
        return '"rewrite" is much longer than the text. Add nothing.'
    new_lines = draft.count("\n") > text.count("\n")
    asides = _ASIDES.findall(draft)
    if len(_LEAD_IN_END.findall(draft)) > len(_LEAD_IN_END.findall(text)):
        asides += _LEAD_IN.findall(draft)
    if new_lines or any(_share_new(aside, said) > 0.5 for aside in asides):
        return '"rewrite" must hold the rewritten text alone, with no introduction or comment.'
    return None


def describes_text(text: str, draft: str) -> bool:
    """Whether a draft speaks of "the text", where the text itself does not."""
    return bool(_ABOUT_TEXT.search(draft)) and not re.search("text|passage", text, re.IGNORECASE)


def unwrap(text: str, draft: str) -> str:
    """The draft without any code fence or quotation marks that the model put round it."""
    found = _WRAPPED.fullmatch(draft := draft.strip())
    return (
        found[found.lastindex or 0] if found and not text.lstrip().startswith(('"', "\u201c", "`")) else draft
    )


def bounded(schema: Mapping[str, Any], text: str, model: Model) -> Mapping[str, Any]:
    """The schema with a maximum length for a local model, which can ramble. A server may reject one."""
    if not isinstance(model, LocalModel):
        return schema
    rewrite = {"type": "string", "maxLength": _too_long(text)}
    return {
        **schema,
        "properties": {**schema["properties"], "rewrite": rewrite},
        "additionalProperties": False,
    }


def _too_long(text: str) -> int:
    return len(text) * 3 // 2 + 80


def _share_new(phrase: str, said: set[str]) -> float:
    return len(_words(phrase) - said) / max(len(_words(phrase)), 1)


def _words(text: str) -> set[str]:
    return {_straight(text[start:end]).casefold() for start, end in word_spans(text)} - _FILLER


def _straight(text: str) -> str:
    return text.replace("\u2019", "'")
