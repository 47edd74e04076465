"""A row of the transcript, and its link in the hash chain."""

import hashlib
import json
from typing import Any, NamedTuple

SHARED = ""
"""The `conversation` of events that belong to none: shareable calls, and a run's settings and inputs."""


class Event(NamedTuple):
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


COLUMNS = ", ".join(Event._fields)
