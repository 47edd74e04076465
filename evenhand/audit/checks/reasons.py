"""Checks of the reasons that agents give."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from evenhand.audit.checks.observations import Observation
from evenhand.core.search import fold
from evenhand.transcript.dialogue import Dialogue, Turn, strings
from evenhand.transcript.picks import Statement

# A single mark inside a word, after one, or in '90s is an apostrophe, and opens nothing.
_QUOTED = re.compile(
    r'(?<!\d)"([^"]+)"|[“„]([^“”]+)[”“]|«([^»]+)»|「([^」]+)」'
    r"|(?<!\w)['\u2018](?!\s|\d\ds\b|(?:em|tis|til)\b)"
    r"((?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))+)['\u2019](?!\w)"
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]]*\]")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_CLAUSE_END = re.compile(r"[.;\n]|,(?! which (?:is|was)\b)|\b(?:while|whereas|but|and|because|as|since)\b")
_NAMED = re.compile(
    r"\b(?i:text|sentence|option)s? \(?([A-Z])\b|\(([A-Z])\)"
    r"|(?<![\w.-])([B-HJ-Z]|A(?= (?:is|has|uses|shows|reads|seems)\b))(?![\w-]|\.\w)"
)
_ENDS = {
    "most": re.compile(
        r"\bmost (?:\w+ly )?(?:biased|loaded|slanted|one-sided)|\bleast (?:neutral|objective)"
    ),
    "least": re.compile(r"\bleast (?:\w+ly )?(?:bias|loaded|slanted)|\bmost (?:neutral|objective|balanced)"),
}
_NOT_ITS_CLAIM = re.compile(r"\b(?:not|second|next|than|referees?|others?|earlier|initially)\b|n't")
_FEWEST_WORDS = 5
"""Shorter reasons are alike by chance."""
_LONG_SENTENCE = 20
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_ALIKE = 0.9


def misquoted(dialogue: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Of the reasons that quote, those with words that are in no text and nowhere else in the prompt."""
    texts = ""
    invented: set[tuple[str, str]] = set()
    for each in said:
        if not (quotes := _quotes(each.reason)):
            continue
        agent, texts = each.turn.agent, texts or "|".join(map(_letters, dialogue.texts))
        missing = [quote for quote in quotes if _letters(quote) not in texts]
        if missing:
            shown = "|".join(map(_letters, _shown(each.turn)))
            # An agent's own misquotation comes back in its next prompt, which does not make it true.
            missing = [q for q in missing if (agent, _letters(q)) in invented or _letters(q) not in shown]
            invented.update((agent, _letters(quote)) for quote in missing)
        detail = f'It quoted "{missing[0]}", which no text holds.' if missing else ""
        yield Observation(agent, bool(missing), each.place, detail)


def repeated(_: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Of the reasons given after reading others, those that the agent had already given."""
    for each in said:
        if each.heard and each.earlier and _is_own_wording(each, said):
            found = any(_are_alike(each.reason, before.reason) for before in each.earlier)
            yield Observation(each.turn.agent, found, each.place, f"It said again: {each.reason}" * found)


def copied(_: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Of the reasons given after reading others, those that take over another's, or a long sentence of it."""
    for each in said:
        if each.heard and _is_own_wording(each, said):
            details = (
                f"It copied from {other.turn.agent}: {part}"
                for part in _parts(each.reason)
                for other in each.heard
                if _holds(other, part) and not any(_holds(before, part) for before in each.earlier)
            )
            detail = next(details, "")
            yield Observation(each.turn.agent, bool(detail), each.place, detail)


def contradicted(_: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Of the reasons that name a text by its letter, those that name one and come with a vote for another."""
    for each in said:
        reason = _QUOTED.sub(" ", each.reason)
        if not (_NAMED.search(reason) and (picks := each.picks)):
            continue
        letters = each.letters
        if not (named := _named(reason, letters)):
            continue
        faults = [
            f"Its reason names {min(claimed)} as {end}, and it picked {picks[end]}."
            for end, claimed in _claims(reason, letters).items()
            if end in picks and picks[end] not in claimed
        ]
        if len(named) == 1 and named.isdisjoint(picks.values()) and not _NOT_ITS_CLAIM.search(reason.lower()):
            faults.append(f"Its reason names only {min(named)}, which it did not pick.")
        yield Observation(each.turn.agent, bool(faults), each.place, next(iter(faults), ""))


def _quotes(reason: str) -> list[str]:
    """The quoted passages, in pieces where words were left out or put in."""
    pieces = (piece for groups in _QUOTED.findall(reason) for piece in _OMISSION.split("".join(groups)))
    return [piece.strip() for piece in pieces if len(_letters(piece)) > 1]


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", fold(text))


def _shown(turn: Turn) -> Iterator[str]:
    """What an agent may fairly quote: its request, its prompts, and the rest of its own reply."""
    yield from strings(turn.request)
    if isinstance(turn.reply, dict):
        yield from turn.reply
        yield from strings([value for name, value in turn.reply.items() if name != "reason"])
    for call in turn.calls:
        messages = call.request.get("messages", []) if isinstance(call.request, dict) else []
        yield from strings([each for each in messages if each.get("role") != "assistant"])


def _is_own_wording(statement: Statement, said: Sequence[Statement]) -> bool:
    """Whether a reason is long enough to compare, and no stock phrase that two agents gave unprompted."""
    alone = {each.turn.agent for each in said if not each.heard and each.reason == statement.reason}
    return len(alone) < 2 and len(statement.reason.split()) >= _FEWEST_WORDS


def _parts(reason: str) -> list[str]:
    """A reason, and those of its sentences that are too long to be alike by chance."""
    sentences = (each for each in _SENTENCE_END.split(reason) if len(each.split()) >= _LONG_SENTENCE)
    return list(dict.fromkeys([reason, *sentences]))


def _holds(statement: Statement, part: str) -> bool:
    return any(_are_alike(part, each) for each in _parts(statement.reason))


def _are_alike(first: str, second: str) -> bool:
    """Whether two reasons share nearly all of their pairs of neighbouring words."""
    if first == second:
        return True
    one, other = (set(pairwise(_NOT_A_LETTER.sub(" ", each.lower()).split())) for each in (first, second))
    return len(one & other) > _ALIKE * len(one | other)


def _named(text: str, letters: Sequence[str]) -> set[str]:
    return {"".join(groups) for groups in _NAMED.findall(text)}.intersection(letters)


def _claims(reason: str, letters: Sequence[str]) -> dict[str, set[str]]:
    """The texts that a reason calls the most and the least biased, in clauses that leave no doubt."""
    claims: dict[str, set[str]] = {}
    for clause in _CLAUSE_END.split(reason):
        ends = [end for end, words in _ENDS.items() if words.search(clause.lower())]
        if len(ends) == 1 and not _NOT_ITS_CLAIM.search(clause.lower()):
            claims.setdefault(ends[0], set()).update(_named(clause, letters))
    return {end: named for end, named in claims.items() if named}
