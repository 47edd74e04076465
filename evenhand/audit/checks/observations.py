"""What a check says of one conversation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from evenhand.transcript.dialogue import Dialogue


class Observation(NamedTuple):
    """One chance that an agent had to go wrong, and whether it did."""

    agent: str
    found: bool
    turn: int = 0
    """The turn's index in `Dialogue.turns`."""
    detail: str = ""


OwnCheck = Callable[[Dialogue], bool | Iterable[Observation] | None]
"""It says whether a conversation is a case, gives None if it does not apply, or observes each agent."""
