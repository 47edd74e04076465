"""Checking the hash chain, and naming the first place where it breaks."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from evenhand.transcript import schema
from evenhand.transcript.events import COLUMNS, Event
from evenhand.transcript.reader import Transcript

_DEFINITIONS = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view', 'trigger')"


@dataclass(frozen=True)
class Verification:
    events: int
    """How many events, from the first, are intact."""
    digest: str
    """The hash of the last of them, which stands for them all."""
    problem: str | None = None

    @property
    def ok(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        return self.problem or f"All {self.events:,} events are intact.\nDigest: {self.digest}"


def verify(transcript: Transcript, expect: str | None = None) -> Verification:
    count, digest, expected_at = 0, "", None
    try:
        for event, recorded in _chain(transcript, after=None):
            if event.seq != count + 1 or event.link(digest) != recorded:
                return Verification(count, digest, _diagnose(transcript, event, recorded, count + 1, digest))
            count, digest = event.seq, recorded
            expected_at = count if digest == expect else expected_at
    except sqlite3.DatabaseError as error:
        return Verification(count, digest, f"The file cannot be read beyond event {count} ({error}).")

    problem = _altered_view(transcript)
    if expect is not None and expected_at is None:
        problem = f"The digest is {digest}, not the one expected: the record was cut short or written anew."
    elif expected_at is not None and expected_at < count:
        problem = f"That digest matches the first {expected_at:,} events, but there are now {count:,}."
    return Verification(count, digest, problem)


def _chain(transcript: Transcript, after: int | None) -> Iterator[tuple[Event, str]]:
    sql = f"SELECT {COLUMNS}, hash FROM events WHERE ?1 IS NULL OR seq > ?1 ORDER BY seq"
    return ((Event._make(row[:-1]), row[-1]) for row in transcript.stream(sql, after))


def _diagnose(transcript: Transcript, found: Event, recorded: str, place: int, previous: str) -> str:
    for event, own in _chain(transcript, after=place):
        if event._replace(seq=place).link(previous) in (own, recorded):
            return f"Event {place} ({_describe(event)}) was reordered: it is now at {event.seq}."
    if found.seq > place:
        return f"Event {place} was removed. The next one is {found.seq} ({_describe(found)})."
    return f"Event {found.seq} ({_describe(found)}) was edited, or put in another's place."


def _describe(event: Event) -> str:
    return f"{event.kind} in conversation {event.conversation}" if event.conversation else str(event.kind)


def _altered_view(transcript: Transcript) -> str | None:
    """People query the views, so one that lies is as bad as an edited event."""
    [(version,)] = transcript.query("PRAGMA user_version")
    with closing(sqlite3.connect(":memory:")) as fresh:
        fresh.executescript("".join(schema.MIGRATIONS[:version]))
        altered = set(fresh.execute(_DEFINITIONS)) - set(transcript.query(_DEFINITIONS))
    return f"The definition of `{min(altered)[0]}` was edited or removed." if altered else None
