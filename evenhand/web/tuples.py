"""A conversation about a tuple: its lettered texts, and which of its votes counted."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import Any, NamedTuple

from evenhand.protocols.annotation.tuples import WHOLE_PANEL
from evenhand.transcript.dialogue import Dialogue, Turn

TUPLE_STAGES = ("compare", "review")
"""A tuple's first votes, and the second ones that it gets if reliability is low."""


class Cast(NamedTuple):
    """A vote, a ruling, or a failure to give one."""

    agent: str
    most: str | None
    least: str | None
    reason: str
    turn: Turn | None = None
    """None for a vote that the protocol made up itself."""


def is_vote(reply: Any) -> bool:
    return isinstance(reply, dict) and {"most", "least"} <= reply.keys()


def is_about_a_tuple(dialogue: Dialogue) -> bool:
    lineups = (dialogue.item, *(turn.request for turn in dialogue.turns if turn.depth == 0))
    return _has(dialogue.result, "order", "counted") or any(_has(each, "bias", "texts") for each in lineups)


@dataclass(frozen=True)
class TupleVotes:
    dialogue: Dialogue

    @property
    def conversation(self) -> str:
        return self.dialogue.conversation

    @cached_property
    def verdict(self) -> dict[str, Any]:
        return self.dialogue.result if _has(self.dialogue.result, "order", "counted") else {}

    @cached_property
    def lineup(self) -> dict[str, str]:
        """The texts by the letters that the referees saw."""
        texts, turns = self.dialogue.texts, self.dialogue.turns
        shown = next((turn.request["texts"] for turn in turns if _has(turn.request, "texts")), texts)
        ordered = [texts[place] for place in self.verdict["order"]] if self.verdict else shown
        if self.dialogue.stage in TUPLE_STAGES and set(ordered) != set(texts):
            ordered = texts  # The items are more than their texts, so a failed tuple has no order.
        return dict(zip(ascii_uppercase, ordered, strict=False))

    def letter(self, text: str) -> str | None:
        return next((letter for letter, shown in self.lineup.items() if shown == text), None)

    @cached_property
    def votes(self) -> list[Cast]:
        """The votes, rulings and errors of the last attempt."""
        turns = self.dialogue.turns
        return [
            Cast(t.agent, t.reply["most"], t.reply["least"], str(t.reply.get("reason", "")), t)
            if t.reply
            else Cast(t.agent, None, None, t.error or "No reply yet.", t)
            for t in turns
            if t.attempt == turns[-1].attempt and t.depth == 0 and (t.reply is None or is_vote(t.reply))
        ]

    @cached_property
    def counted(self) -> list[Cast]:
        """The votes that went into the scores. Of an agent's equal votes, the last stands for them."""
        found, left, reasons = [], self.votes[::-1], iter(self.verdict.get("reasons", ()))
        for agent, most, least in self.verdict.get("counted", ()):
            picks = agent, ascii_uppercase[most], ascii_uppercase[least]
            if same := next((each for each in left if each[:3] == picks), None):
                left = [each for each in left if each is not same]
            found.append(same or Cast(*picks, next(reasons, "") if agent == WHOLE_PANEL else ""))
        return found

    @property
    def uncounted(self) -> list[Cast]:
        return [vote for vote in self.votes if not any(vote is each for each in self.counted)]


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and value.keys() >= set(keys)
