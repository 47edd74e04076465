"""A row of the transcript, and its link in the hash chain."""

import hashlib
import json
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

SHARED = ""
"""The `conversation` of events that belong to none: shareable calls, and a run's settings and inputs.

Queries by key spell it out as '', or SQLite could not use the index of such events.
"""

ARCHIVE = "published archive"
"""The kind and key of the event that ends a published copy, to which nothing may be added."""


class Kind(StrEnum):
    """The kinds of event that the engine writes. Any other kind is a note of a workflow's or a user's."""

    RUN = "run"
    MESSAGE = "message"
    CALL = "call"
    ANSWER = "answer"
    OUTCOME = "outcome"
    REUSE = "reused-outcomes"
    DECISION = "decision"
    BATCH = "batch"
    CHARGE = "charge"
    CONCLUSION = "conclusion"
    OUTPUTS = "outputs"
    REPLY_TYPE = "reply-type"
    RULED_BY = "ruled-by"
    QUESTIONS = "open-questions"

    def key(self, name: str) -> str:
        """The key of this kind's events about one workflow or model. No note's key has a space."""
        return f"{self} {name}"


def note_kind(name: str) -> str:
    """The kind under which a note is stored. The views select three kinds, so notes cannot have those."""
    return f"note:{name}" if name in (Kind.MESSAGE, Kind.CALL, Kind.OUTCOME) else name


class Event(NamedTuple):
    """One row of the transcript."""

    seq: int
    at: float
    run: str
    stage: str
    conversation: str
    attempt: int
    kind: str
    key: str
    body: str

    def read(self) -> Any:
        return json.loads(self.body)

    def link(self, previous: str) -> str:
        """This event's hash, given the hash of the one before."""
        return hashlib.sha256("\n".join([previous, *map(str, self)]).encode()).hexdigest()


def leading_to(outcome: Event, events: Iterable[Event]) -> list[Event]:
    """Of one conversation's events, those that a reference to an outcome stands for: its messages, and it."""
    place = outcome.run, outcome.stage, outcome.attempt
    earlier = (event for event in events if event.kind == Kind.MESSAGE and event.seq < outcome.seq)
    return [*(event for event in earlier if (event.run, event.stage, event.attempt) == place), outcome]


COLUMNS = ", ".join(Event._fields)
