"""How the choices in a conversation changed from its first votes to its ruling, under any protocol."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from evenhand.transcript.dialogue import Dialogue, Turn, strings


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


@dataclass(frozen=True)
class Statement:
    """One reply to the protocol: what the agent chose and why, and what it had read by then."""

    place: int
    """Its turn's index in `Dialogue.turns`."""
    turn: Turn
    choices: dict[str, str]
    """As JSON, by field."""
    reason: str
    earlier: list["Statement"]
    """The agent's own replies of this type before it."""
    heard: list["Statement"]
    """The replies of other agents that its request held."""

    @property
    def letters(self) -> list[str]:
        """The letters of the texts that it had to choose among, if it was shown a tuple."""
        lists = (part.get("texts") for part in _objects(self.turn.request))
        return list(ascii_uppercase[: len(next((each for each in lists if isinstance(each, list)), []))])

    @property
    def picks(self) -> dict[str, str]:
        """The choices that are letters of texts, by field."""
        letters = {f'"{letter}"': letter for letter in self.letters}
        return {name: letters[choice] for name, choice in self.choices.items() if choice in letters}


def statements_in(dialogue: Dialogue) -> list[Statement]:
    """The replies to the protocol in the last attempt, in the order in which they were asked for."""
    found: list[Statement] = []
    places = {id(turn): place for place, turn in enumerate(dialogue.turns)}
    for turn in own_turns(dialogue):
        reason = turn.reply.get("reason") if isinstance(turn.reply, dict) else turn.reply
        own = [each for each in found if each.turn.agent == turn.agent]
        found.append(
            Statement(
                places[id(turn)],
                turn,
                turn.choices,
                reason if isinstance(reason, str) else "",
                [each for each in own if each.turn.reply_type == turn.reply_type],
                [each for each in _held_by(turn.request, found) if each.turn.agent != turn.agent],
            )
        )
    return found


def _held_by(request: Any, said: list[Statement]) -> list[Statement]:
    """The replies that a request passes on: whole or, if none is whole, by their reasons."""
    # A request that was made before a reply cannot hold it.
    if not (said := [each for each in said if each.turn.request != request]):
        return []
    objects, prose = list(_objects(request)), "\n".join(strings(request))
    whole = [each for each in said if each.turn.reply in objects]
    in_prose = (each for each in said if len(each.reason.split()) > 2 and each.reason in prose)
    return whole + [each for each in in_prose if not whole or isinstance(each.turn.reply, str)]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in some JSON data, the outermost first."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            if not isinstance(part, str):
                yield from _objects(part)


def picks_in(dialogue: Dialogue) -> dict[str, Pick]:
    """Each field in which the protocol's agents made choices, in the last attempt."""
    picks: dict[str, Pick] = {}
    for turn in own_turns(dialogue):
        for name, choice in turn.choices.items():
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
    """Whether the protocol named its agent as ruling or, if it named none, the agent is a judge."""
    if turn.rules is not None:
        return turn.rules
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
