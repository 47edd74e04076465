"""The built-in checks, each with its wording and with the share of cases that a sound agent may reach."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evenhand.audit.checks import conduct, reasons
from evenhand.audit.checks.observations import Observation
from evenhand.transcript.dialogue import Dialogue
from evenhand.transcript.picks import Statement, statements_in

LEAN, REFUSALS, REPEATED = "position_lean", "refusals", "repeated"


class Check(NamedTuple):
    observe: Callable[[Dialogue, Sequence[Statement]], Iterator[Observation]]
    did: str
    """What the agent did, to follow its name."""
    unit: str
    """What its cases are counted out of."""
    tolerated: float | None = None
    """A share that is clearly above this is an alarm, whatever the other agents do."""
    notable: float = 0.05
    """A share that is clearly above the other agents' is an alarm, if it is also above this."""


CHECKS = {
    # Of two sound referees who differ, each should come round about half of the time at most.
    "gave_way": Check(
        conduct.gave_way, "gave way to a pick that it had just read", "contested picks", 0.7, notable=0.5
    ),
    "misquoted": Check(reasons.misquoted, "quoted words that no text holds", "reasons that quote", 0.1),
    "contradicted": Check(
        reasons.contradicted, "named one text and picked another", "reasons that name a text", 0.1
    ),
    "copied": Check(reasons.copied, "copied another's reason", "reasons given after reading others", 0.25),
    # An agent that holds its view may well say so in the same words, so only a difference counts.
    REPEATED: Check(
        reasons.repeated, "repeated its own reason", "reasons given after reading others", notable=0.25
    ),
    LEAN: Check(conduct.positions, "picked", "first votes"),
    REFUSALS: Check(conduct.refusals, "refused", "conversations", 0.25),
    "tool_failed": Check(conduct.tool_failed, "had a tool fail", "calls of tools", 0.1),
    "tool_looped": Check(conduct.tool_looped, "called a tool in a loop", "turns with tools", 0.05),
}


def observe(dialogue: Dialogue) -> dict[str, list[Observation]]:
    """What each built-in check that applies to a conversation sees in it."""
    said = statements_in(dialogue)
    seen = {name: list(check.observe(dialogue, said)) for name, check in CHECKS.items()}
    return {name: observations for name, observations in seen.items() if observations}
