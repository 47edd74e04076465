"""A conversation for a person to read: rounds of speeches, a debate's summary, or a person's moves."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from evenhand.audit import prose
from evenhand.core.picks import WHOLE_REPLY
from evenhand.corpus.quotations import without_quotations
from evenhand.explainers.rationales.reasons import Reasons
from evenhand.protocols.correcting import Move, Showing
from evenhand.transcript.dialogue import Dialogue, Turn
from evenhand.transcript.picks import is_ruling, picks_in
from evenhand.web.tuples import Cast, TupleVotes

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


def summarise(voted: TupleVotes, rounds: Sequence[Round], ends: Mapping[str, str]) -> Iterator[str]:
    """`ends` has the words for each pick, such as "most biased" for `most`."""
    votes = [vote for vote in voted.votes if vote.turn and vote.turn.reply]
    rulings = [vote for vote in votes if vote.turn and is_ruling(vote.turn)]
    votes = [vote for vote in votes if vote not in rulings]
    first, last = ({vote.agent: vote for vote in order} for order in (votes[::-1], votes))
    for pick, end in ends.items():
        sides = _sides((first[agent] for agent in last), pick)
        if len(sides) > 1:
            picked = (f"{_listed(names)} picked {letter}" for letter, names in sides.items())
            yield f"The referees disagreed on the {end} text: {'; '.join(picked)}."
        elif sides:
            [(letter, names)] = sides.items()
            yield f"{_listed(names)} picked {letter} as the {end} text."
    changes = [
        f"In round {each.number}, {speech.turn.agent} changed its mind on the {ends[pick]} text, "
        f"from {old} to {speech.turn.reply[pick]}."
        for each in rounds
        for speech in each.speeches
        for pick, old in speech.changed.items()
        if pick in ends
    ]
    yield from changes or ["Nobody changed their mind."] * (len(votes) > len(last))
    if rulings and not (rulings[-1].most and rulings[-1].least):
        yield "The judge found no consensus."
    elif rulings:
        for pick, end in ends.items():
            sides, letter = _sides(last.values(), pick), getattr(rulings[-1], pick)
            winners = f"siding with {_listed(sides[letter])}" if letter in sides else "which no referee said"
            how = "as all agreed" if [*sides] == [letter] else winners
            yield f"The judge ruled that {letter} is the {end}, {how}."
    elif changes and len({(vote.most, vote.least) for vote in last.values()}) == 1:
        agreed = (f"{getattr(votes[-1], pick)} is the {end}" for pick, end in ends.items())
        yield f"They then agreed that {' and '.join(agreed)}."
    if voted.verdict and not voted.counted:
        yield "No vote on this tuple counts towards the scores."


def summarise_picks(dialogue: Dialogue) -> list[str]:
    """Who picked what and who ruled, under any protocol."""
    judges = list(dict.fromkeys(turn.agent for turn in dialogue.turns if is_ruling(turn) and not turn.depth))
    sentences = []
    for name, pick in picks_in(dialogue).items():
        about = "" if name == WHOLE_REPLY else f" on {name}"
        first = _by_choice(pick.votes, 0)
        if len(first) > 1:
            picked = (f"{_listed(names)} picked {_shown(choice)}" for choice, names in first.items())
            sentences.append(f"The agents disagreed{about}: {'; '.join(picked)}.")
        elif len(pick.votes) > 1:
            sentences.append(f"{_listed(list(pick.votes))} agreed{about}: {_shown(pick.first[0])}.")
        sentences += [
            f"{agent} changed its mind{about}, from {_shown(choices[0])} to {_shown(choices[-1])}."
            for agent, choices in pick.votes.items()
            if choices[0] != choices[-1] and len(pick.votes) > 1
        ]
        if pick.ruling is not None:
            side = _by_choice(pick.votes, -1).get(pick.ruling)
            how = f", siding with {_listed(side)}" if side else ""
            how += ", against the majority" * pick.is_overruled
            sentences.append(f"{_listed(judges)} ruled {_shown(pick.ruling)}{about}{how}.")
    return sentences


def _by_choice(votes: Mapping[str, Sequence[str]], place: int) -> dict[str, list[str]]:
    sides: dict[str, list[str]] = {}
    for agent, choices in votes.items():
        sides.setdefault(choices[place], []).append(agent)
    return sides


def _shown(choice: str) -> str:
    return json.dumps(json.loads(choice), ensure_ascii=False)


def _sides(votes: Iterable[Cast], pick: str) -> dict[str, list[str]]:
    sides: dict[str, list[str]] = {}
    for vote in votes:
        sides.setdefault(getattr(vote, pick), []).append(vote.agent)
    return sides


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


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
