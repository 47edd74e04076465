"""A conversation for a person to read: rounds of speeches, or a person's moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from evenhand.audit import prose
from evenhand.corpus.quotations import without_quotations
from evenhand.explainers.rationales.reasons import Reasons
from evenhand.protocols.correcting import Move, Showing
from evenhand.transcript.dialogue import Dialogue, Turn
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
    place: int
    """Its turn's index in `Dialogue.turns`."""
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
    by_attempt = groupby(enumerate(dialogue.turns), key=lambda placed: placed[1].attempt)
    attempts = (_speeches(turns) for _, turns in by_attempt)
    return [_drafts(each) if is_rewrite(dialogue) else _rounds(each, dialogue.texts) for each in attempts]


def is_rewrite(dialogue: Dialogue) -> bool:
    return dialogue.stage == "rewrite" and isinstance(dialogue.item, dict) and "bias" in dialogue.item


def _speeches(turns: Iterator[tuple[int, Turn]]) -> list[Speech]:
    speeches: list[Speech] = []
    last: dict[tuple[str, str | None], Turn] = {}
    for place, turn in turns:
        if turn.depth:
            speeches[-1].below.append(turn)
            continue
        speech = Speech(turn, place)
        speeches.append(speech)
        if isinstance(turn.reply, dict) and not is_ruling(turn):
            earlier, last[turn.agent, turn.reply_type] = last.get((turn.agent, turn.reply_type)), turn
            then, now = earlier.choices if earlier else {}, turn.choices
            speech.changed = {
                name: earlier.reply[name]
                for name in now
                if earlier and then.get(name, now[name]) != now[name]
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
        is_new |= before is not None and is_ruling(before.turn) != is_ruling(turn)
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
    written = 0
    for speech in speeches:
        turn = speech.turn
        speech.changed = {}
        if turn.reply_type in ("Reading", "Entities"):
            opening.speeches.append(speech)
        elif turn.request_type in ("Brief", "Passage"):
            written += 1
            rounds.append(Round(f"Draft {written}", [speech], written))
            if draft := (turn.reply or {}).get("rewrite"):
                drafts[draft] = drafts[without_quotations(draft)] = rounds[-1]
        elif turn.request_type == "Change" and (part := turn.request.get("after", "")) not in drafts:
            speech.asked = list(prose.fields({"wording": part}))
            rounds.append(Round("Part of a draft", [speech]))
            drafts[part] = drafts[without_quotations(part)] = rounds[-1]
        else:
            judged = turn.request.get("after", turn.request.get("text"))
            drafts.get(judged, later if written else opening).speeches.append(speech)
    return [each for each in (*rounds, later) if each.speeches]


class Step(NamedTuple):
    move: Move
    before: Showing
    after: Showing | None
    """None after the last move of a dialogue that has ended, and while a move is being read."""
    undone: bool = False


class Moves(NamedTuple):
    first: Reasons
    steps: list[Step]
    last: Showing


def read_moves(dialogue: Dialogue) -> Moves | None:
    """None unless it is such a dialogue, and has shown a prediction."""
    asked = {turn.request["turn"]: turn for turn in dialogue.turns if turn.request_type == "Showing"}
    if dialogue.stage != "correct" or not asked:
        return None
    shown = [Showing.model_validate(turn.request) for turn in asked.values()]
    moves = (Move.model_validate(turn.reply) for turn in asked.values() if turn.reply)
    steps = _with_undone(map(Step, moves, shown, [*shown[1:], None]))
    return Moves(shown[0].reasons, steps, shown[-1])


def _with_undone(steps: Iterator[Step]) -> list[Step]:
    found, standing = list[Step](), list[int]()
    for step in steps:
        if step.after and not step.after.question:
            if step.move.action in ("feedback", "mark"):
                standing.append(len(found))
            elif step.move.action == "undo":
                place = standing.pop()
                found[place] = found[place]._replace(undone=True)
        found.append(step)
    return found
