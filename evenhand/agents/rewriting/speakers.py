"""The check that a rewrite leaves who says what, and every negation, as they were. English only."""

import re
from collections.abc import Iterator

from evenhand.agents.rewriting.matcher import Change
from evenhand.corpus.diffs import replacements, source_of
from evenhand.explainers.syntax import Parse, Token

_NEGATION = re.compile(
    r"(?<![\w-])(?:not|no|never|nor|neither|none|nobody|nothing|nowhere|without|cannot|hardly)(?![\w-])"
    r"|n['\u2019]t\b",
    re.IGNORECASE,
)
_HEARSAY = re.compile(
    r"\b(?:according to|alleged(?:ly)?|reportedly|perceived|the (?:author|writer|speaker)|critics"
    r"|(?:seen|viewed|described|regarded) (?:as|by)|considered|deemed|what some)\b",
    re.IGNORECASE,
)
"""Words that give a claim to somebody else, without a verb of speech."""
_SPEECH = re.compile(
    r"sa(?:ys?|id|ying)|t(?:ells?|elling|old)|wr(?:ites?|iting|ote|itten)|th(?:inks?|inking|ought)"
    r"|(?:claim|assert|insist|suggest|contend|maintain|warn|report|admitt?|express)(?:s|ed|ing)?"
    r"|(?:argu|stat|believ|alleg|declar|not|accus|describ|announc|acknowledg)(?:es?|ed|ing)",
    re.IGNORECASE,
)


def negation_faults(change: Change) -> Iterator[str]:
    """Complaints about negations and hearsay. Each edit is counted alone, so that neither can move."""
    edits = [(change.before[a:b], new) for (a, b), new in replacements(change.before, change.after).items()]
    if any(len(_NEGATION.findall(old)) != len(_NEGATION.findall(new)) for old, new in edits):
        yield "It adds, drops or moves a negation. Keep each one where it is."
    if any(len(_HEARSAY.findall(old)) != len(_HEARSAY.findall(new)) for old, new in edits):
        yield "It changes whose claim this is. Add no source, and drop none."


def speaker_faults(change: Change, before: Parse, after: Parse) -> Iterator[str]:
    """A complaint if somebody speaks in one of the texts and not, at that place, in the other."""
    unmoved = Change(before=change.after, after=change.before)
    if _has_new_speaker(change, before, after) or _has_new_speaker(unmoved, after, before):
        yield "It adds, drops or moves a speaker. Keep who says what."


def _has_new_speaker(change: Change, before: Parse, after: Parse) -> bool:
    source = source_of(change.before, change.after)
    for verb in after.tokens:
        if not (verb.tag.startswith("VB") and _SPEECH.fullmatch(verb.text)):
            continue
        start, end = source(verb.start)
        if change.before[start:end] == verb.text:
            olds = [token for token in before.tokens if token.start == start]
        else:  # "Whined that" may become "said that", but "is wrong" may not become "argues that".
            olds = [t for t in before.tokens if start <= t.start < end and _reports(before, t)]
        places = [source(subject.start) for subject in after.dependents(verb, "nsubj")]
        subjects = [subject for old in olds for subject in before.dependents(old, "nsubj")]
        is_another = places and subjects and not any(a <= s.start < b for a, b in places for s in subjects)
        if not olds or is_another:
            return True
    return False


def _reports(parse: Parse, verb: Token) -> bool:
    """Whether a word is a verb of speech, or is used as one."""
    has_clause = any(parse.dependents(verb, "ccomp")) and verb.text not in ("is", "was", "are", "were")
    return verb.tag.startswith("VB") and (has_clause or bool(_SPEECH.fullmatch(verb.text)))
