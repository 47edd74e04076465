"""A conversation as rounds of speeches, for a person to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from evenhand.audit import prose
from evenhand.corpus.quotations import without_quotations
from evenhand.transcript.dialogue import Dialogue, Turn, choices_in
from evenhand.transcript.picks import is_ruling

_HEADINGS = {
    "Lineup": "each referee votes alone",
    "Rebuttal": "referees read each other's reasons, and vote again",
    "LineupDiscussion": "each speaks in turn, having heard the others",
}


@dataclass
class Speech:
    """One of the protocol's requests, and all that came of it."""

    turn: Turn
    below: list[Turn] = field(default_factory=list)
    """What the agent asked of tools and other agents."""
    changed: dict[str, Any] = field(default_factory=dict)
    """The choices that differ from its last reply, as they were then."""
    asked: list[prose.Field] = field(default_factory=list)
    """The request, unless the page has shown exactly this one already."""


@dataclass
class Round:
    heading: str
    speeches: list[Speech]
    number: int | None = None
    """None for a ruling or for evidence."""


def attempts_of(dialogue: Dialogue) -> list[list[Round]]:
    """The rounds of each attempt. There are several attempts only if one failed."""
    attempts = (_speeches(turns) for _, turns in groupby(dialogue.turns, key=lambda turn: turn.attempt))
    return [_drafts(each) if is_rewrite(dialogue) else _rounds(each, dialogue.texts) for each in attempts]


def is_rewrite(dialogue: Dialogue) -> bool:
    return dialogue.stage == "rewrite" and isinstance(dialogue.item, dict) and "bias" in dialogue.item


def _speeches(turns: Iterator[Turn]) -> list[Speech]:
    speeches: list[Speech] = []
    last: dict[tuple[str, str | None], Any] = {}
    for turn in turns:
        if turn.depth:
            speeches[-1].below.append(turn)
            continue
        speech = Speech(turn)
        speeches.append(speech)
        if isinstance(turn.reply, dict) and not is_ruling(turn):
            earlier, last[turn.agent, turn.reply_type] = last.get((turn.agent, turn.reply_type)), turn.reply
            then, now = choices_in(earlier or {}), choices_in(turn.reply)
            speech.changed = {
                name: earlier[name] for name in now if earlier and then.get(name, now[name]) != now[name]
            }
    return speeches


def _rounds(speeches: Sequence[Speech], texts: Sequence[str]) -> list[Round]:
    """A round ends when an agent speaks again, or when another kind of request is made."""
    rounds: list[Round] = []
    for before, speech in zip([None, *speeches], speeches, strict=False):
        turn, current = speech.turn, rounds[-1] if rounds else None
        if turn.request_type not in (*_HEADINGS, "Hearing") and not (
            before and before.turn.request == turn.request
        ):
            lines = list(prose.fields(turn.request))
            speech.asked = [] if len(lines) == 1 and [lines[0].value] == texts else lines
        is_evidence = turn.reply_type == "Explanation"
        is_new = not (before and current) or before.turn.request_type != turn.request_type
        if (
            current
            and not is_new
            and (is_evidence or all(turn.agent != s.turn.agent for s in current.speeches))
        ):
            current.speeches.append(speech)
        elif is_ruling(turn) or is_evidence:
            rounds.append(
                Round("The explainer's evidence" if is_evidence else "The judge's ruling", [speech])
            )
        else:
            number = 1 + sum(each.number is not None for each in rounds)
            heading = ": ".join(filter(None, [f"Round {number}", _HEADINGS.get(turn.request_type)]))
            rounds.append(Round(heading, [speech], number))
    return rounds


def _drafts(speeches: Sequence[Speech]) -> list[Round]:
    """Each draft with the verdicts on it. Sentences are rewritten side by side, so their turns are mixed."""
    opening, drafts = Round("What is biased", []), dict[str, Round]()
    rounds, later = [opening], Round("Other wordings that the explainer read", [])
    for speech in speeches:
        turn = speech.turn
        speech.changed = {}
        if turn.request_type in ("Brief", "Passage"):
            rounds.append(Round(f"Draft {len(rounds)}", [speech], len(rounds)))
            if draft := (turn.reply or {}).get("rewrite"):
                drafts[draft] = drafts[without_quotations(draft)] = rounds[-1]
        else:
            judged = turn.request.get("after", turn.request.get("text"))
            otherwise = rounds[-1] if turn.request_type == "Change" or len(rounds) == 1 else later
            drafts.get(judged, otherwise).speeches.append(speech)
    return [each for each in (*rounds, later) if each.speeches]
