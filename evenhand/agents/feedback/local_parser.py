"""The default feedback parser, which needs no chat model."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from evenhand.agents.base import Agent
from evenhand.agents.feedback.descriptions import Described, DescriptionReader, Meant
from evenhand.agents.feedback.marker import GENDERED_PRONOUNS, Instruction, Marked, Marker, Marking, stem
from evenhand.agents.feedback.mentions import KIND_PATTERNS
from evenhand.agents.feedback.parser import Feedback, Parse, is_relevant, place
from evenhand.agents.feedback.spelling import IN_TEXT, cues_for, respell
from evenhand.agents.feedback.stances import CuedFeedback, StanceReader, Stances
from evenhand.core.context import Context
from evenhand.explainers.words import STOP_WORDS, word_spans, words_of

_JUDGED, _JUDGED_IN_TEXT = 0.5, 0.25
"""The least chance of a stance. Feedback seldom repeats a word of the text without judging it."""
_SURELY_JUDGED = 0.9
"""Below this, words that cannot be placed are taken for a remark, and nothing is asked about them."""
_JOINTS = frozenset(["and", "or", "nor", "but", "plus", "of", "for"])
_OWNERS = frozenset(["the", "his", "her", "their", "that"])
_PRONOUNS = GENDERED_PRONOUNS | {"they", "them", "their"}
_INSIDE_A_PHRASE = re.compile(r" (?:(?:of|for) (?:(?:the|his|her|their) )?)?")
_CAPITALISED = r"(?!(?:The|A|An|In|At|She|He|Her|His|They)\b)[A-Z][\w'\u2019-]*"
_PROPER_NAME = re.compile(rf"\b{_CAPITALISED}(?: (?:of |for |of the )?{_CAPITALISED})*")


class _Thing(NamedTuple):
    """Some words in a row on which the feedback takes one stance."""

    said: str
    stems: list[str]
    mark: Literal["High", "Low"]
    before: str
    """The word before it."""
    is_quoted: bool
    chance: float
    """That it is judged at all."""


class LocalFeedbackParser(Agent[Feedback, Parse], stored_as="LocalFeedbackParser"):
    """Has a small encoder say what the feedback judges and how, and aligns that with the text in code.

    Args:
        name: Its name in the transcript.
        marker: Finds names and other words in the text.
        stances, descriptions: Agents to use in place of the local models.
    """

    def __init__(
        self,
        name: str = "parser",
        *,
        marker: Agent[Marking, Marked] | None = None,
        stances: Agent[CuedFeedback, Stances] | None = None,
        descriptions: Agent[Described, Meant] | None = None,
    ) -> None:
        super().__init__(name)
        self._marker = marker or Marker()
        self._stances = stances or StanceReader()
        self._descriptions = descriptions or DescriptionReader()

    async def respond(self, request: Feedback, context: Context) -> Parse:
        cues = cues_for(request.feedback, request.text, request.attribute)
        stances = Stances(problem=(), fine=())
        if cues:
            stances = await context.ask(self._stances, CuedFeedback(feedback=request.feedback, cues=cues))
        meant: dict[str, list[Instruction]] = {}
        missing = []
        for thing in _things(request, cues, stances):
            targets = _named(thing, request.text)
            if not targets and not thing.is_quoted:
                described = Described(text=request.text, description=thing.said)
                targets = list((await context.ask(self._descriptions, described)).phrases)
                targets = targets or _parts_in(thing.stems, request.text)
            if not targets and thing.chance < _SURELY_JUDGED:
                continue
            if targets or thing.is_quoted or thing.before in _OWNERS or len(thing.stems) > 1:
                meant[thing.said] = [Instruction(target=target, mark=thing.mark) for target in targets]
            else:
                missing.append(thing.said)
        if not meant:
            meant = {said: [] for said in missing}
        return await place(request, meant, tuple(missing), self._marker, context)


def _things(request: Feedback, cues: tuple[int, ...], stances: Stances) -> Iterator[_Thing]:
    feedback, spans = request.feedback, word_spans(request.feedback)
    stems, runs = respell(feedback, request.text), list[list[int]]()
    for at, (problem, fine) in enumerate(zip(stances.problem, stances.fine, strict=True)):
        is_repeated = cues[at] == IN_TEXT and stems[at] not in _PRONOUNS
        if problem + fine < (_JUDGED_IN_TEXT if is_repeated else _JUDGED) or stems[at] in _JOINTS:
            continue
        if runs and _INSIDE_A_PHRASE.fullmatch(feedback, spans[runs[-1][-1]][1], spans[at][0]):
            runs[-1] += range(runs[-1][-1] + 1, at + 1)
        else:
            runs.append([at])
    for whole in runs:
        # In "the school she went to", the school is what is meant.
        clause = next((n for n, at in enumerate(whole) if stems[at] in ("she", "he", "they")), 0)
        run = whole[:clause] if clause and stems[whole[clause - 1]] not in STOP_WORDS else whole
        if all(stems[at] in STOP_WORDS - _PRONOUNS for at in run):
            continue
        start, end = spans[run[0]][0], spans[run[-1]][1]
        before = stems[run[0] - 1] if run[0] else ""
        opening = spans[run[0] - 1][0] if before in _OWNERS else start
        is_fine = is_relevant(feedback, opening, end, request.attribute)
        if is_fine is None:
            is_fine = sum(stances.fine[at] - stances.problem[at] for at in run) > 0
        is_quoted = feedback[:start].endswith(('"', "'", "\u201c", "\u2018"))
        own = [stems[at] for at in run]
        chance = max(stances.problem[at] + stances.fine[at] for at in run)
        yield _Thing(feedback[start:end], own, "Low" if is_fine else "High", before, is_quoted, chance)


def _named(thing: _Thing, text: str) -> list[str]:
    """The kinds of word and the phrases of the text that make up a thing, if nothing else is in it."""
    phrase = " ".join(thing.stems)
    if _occurs(thing.stems, text) and (thing.is_quoted or not _kind_of(phrase)):
        # "The school" is all of "Elm Girls School".
        if thing.before in _OWNERS and thing.said.islower() and not thing.is_quoted:
            names = (name for name in _PROPER_NAME.findall(text) if phrase in map(stem, words_of(name)))
            return [next(names, phrase)]
        return [thing.said if list(map(stem, words_of(thing.said))) == thing.stems else phrase]
    if thing.is_quoted or "of" in thing.stems:  # "The name of the club" is not the person's.
        return []
    kinds = []
    for kind, pattern in KIND_PATTERNS.items():
        phrase, count = pattern.subn("", phrase)
        kinds += [kind] * bool(count)
    rest = [word for word in phrase.split() if word not in STOP_WORDS - _PRONOUNS and word != "gendered"]
    return [*kinds, *_parts_in(rest, text)] if all(_occurs([word], text) for word in rest) else []


def _kind_of(phrase: str) -> str | None:
    return next((kind for kind, pattern in KIND_PATTERNS.items() if pattern.fullmatch(phrase)), None)


def _parts_in(stems: list[str], text: str) -> list[str]:
    """The words among `stems` that the text has. A pronoun beside other words is only grammar."""
    skipped = STOP_WORDS - _PRONOUNS if _PRONOUNS.issuperset(stems) else STOP_WORDS
    return [word for word in stems if word not in skipped and _occurs([word], text)]


def _occurs(stems: list[str], text: str) -> bool:
    return f" {' '.join(stems)} " in f" {' '.join(map(stem, words_of(text)))} "
