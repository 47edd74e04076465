"""A recorded dialogue about a prediction, as the moves that the person made."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhand.explainers.rationales.reasons import Reasons
from evenhand.protocols.correcting import Move, Showing
from evenhand.transcript.dialogue import Dialogue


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
