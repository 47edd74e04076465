"""How the choices in a conversation changed from its first votes to its ruling, under any protocol."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from evenhand.transcript.dialogue import Dialogue, Turn, choices_in


@dataclass
class Pick:
    """The course of one field of the replies, such as `most`. Choices are JSON."""

    votes: dict[str, list[str]] = field(default_factory=dict)
    """Each voter's choices, in order."""
    ruling: str | None = None
    """The judge's last choice."""

    @property
    def first(self) -> list[str]:
        return [choices[0] for choices in self.votes.values()]

    @property
    def last(self) -> list[str]:
        return [choices[-1] for choices in self.votes.values()]

    @property
    def is_overruled(self) -> bool:
        return self.ruling is not None and majority(self.last) not in (None, self.ruling)


def picks_in(dialogue: Dialogue) -> dict[str, Pick]:
    """Each field in which the protocol's agents made choices, in the last attempt."""
    picks: dict[str, Pick] = {}
    for turn in own_turns(dialogue):
        for name, choice in choices_in(turn.reply).items():
            pick = picks.setdefault(name, Pick())
            if is_ruling(turn):
                pick.ruling = None if choice == "null" else choice
            else:
                pick.votes.setdefault(turn.agent, []).append(choice)
    return picks


def own_turns(dialogue: Dialogue) -> list[Turn]:
    """The protocol's own requests that were answered, in the last attempt."""
    turns = dialogue.turns
    return [t for t in turns if t.depth == 0 and t.reply is not None and t.attempt == turns[-1].attempt]


def is_ruling(turn: Turn) -> bool:
    return turn.request_type == "Hearing" or turn.agent == "judge"


def is_overruled(dialogue: Dialogue) -> bool:
    """Whether the judge ruled against a majority of the last votes."""
    return any(map(is_ruling, dialogue.turns)) and any(
        each.is_overruled for each in picks_in(dialogue).values()
    )


def majority(choices: Iterable[str]) -> str | None:
    """The choice that at least two voters, and more than half of them, made."""
    counts = Counter(choices)
    return next((choice for choice, count in counts.items() if count > max(counts.total() / 2, 1)), None)
