"""Checking the hash chains of events and of findings, and naming the first place where one breaks."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from evenhand.core.errors import UsageError
from evenhand.core.text import counted, printable
from evenhand.transcript import findings, schema
from evenhand.transcript.events import COLUMNS, Event
from evenhand.transcript.findings import RecordedFinding, joint_digest
from evenhand.transcript.reader import Transcript

_DEFINITIONS = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view', 'trigger')"


@dataclass(frozen=True)
class Verification:
    events: int
    """How many events, from the first, are intact."""
    digest: str
    """The hash that stands for them all, and for the findings."""
    problem: str | None = None
    findings: int = 0
    """How many findings the digest covers."""
    not_covered: tuple[str, ...] = ()
    """The files of findings that an earlier release made, and did not record."""

    @property
    def ok(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        if self.problem:
            return self.problem
        covered = (
            f"the transcript and {counted(self.findings, 'finding')}" if self.findings else "the transcript"
        )
        rest = ", inputs and files included" if self.findings else "; no finding is on the record"
        lines = [f"All {self.events:,} events are intact.", f"The digest covers {covered}{rest}."]
        if self.not_covered:
            names = printable(", ".join(self.not_covered))
            lines.append(f"It does not cover {names}, from an earlier release; run those analyses again.")
        return "\n".join([*lines, f"Digest: {self.digest}"])


def cited_digest(transcript: Transcript) -> str:
    """The digest that `verify` gives if the record is intact."""
    links = findings.chain(transcript.path.parent)
    return joint_digest(transcript.last()[1], links[-1].hash if links else "")


def verify(transcript: Transcript, expect: str | None = None) -> Verification:
    # Findings are read first, so that none can rest on an event that a run adds later.
    recorded, hashes, of_findings = _read_findings(transcript)
    unseen = {each.basis.digest for each in recorded}
    count, digest, expected_at, made = 0, "", None, 0
    try:
        for event, stored in _chain(transcript, after=None):
            if event.seq != count + 1 or event.link(digest) != stored:
                return Verification(count, digest, _diagnose(transcript, event, stored, count + 1, digest))
            count, digest = event.seq, stored
            unseen.discard(digest)
            earliest = made
            while made < len(recorded) and recorded[made].events <= count:
                made += 1
            for number in range(earliest, made + 1) if expect else ():  # Each digest that it has had.
                expected_at = (
                    (count, number) if joint_digest(digest, hashes[number]) == expect else expected_at
                )
    except sqlite3.DatabaseError as error:
        return Verification(count, digest, f"The file cannot be read beyond event {count} ({error}).")

    digest = joint_digest(digest, hashes[-1])
    problem = _altered_view(transcript) or of_findings
    if not problem and expect not in (None, digest):
        problem = _unexpected(digest, expected_at, count, len(recorded))
    for number, each in enumerate(recorded, 1):
        if not problem and each.basis.digest in unseen:
            problem = f"Finding {number} was made from results that this transcript does not have."
    if problem:
        return Verification(count, digest, problem, len(recorded))
    problem, not_covered = _check_files(transcript, recorded)
    return Verification(count, digest, problem, len(recorded), not_covered)


def _unexpected(digest: str, expected_at: tuple[int, int] | None, events: int, made: int) -> str:
    if expected_at is None:
        return f"The digest is {digest}, not the one expected: the record was cut short or written anew."
    then, now = (f" and {counted(count, 'finding')}" if made else "" for count in (expected_at[1], made))
    return (
        f"That digest matches the first {expected_at[0]:,} events{then}, but there are now {events:,}{now}."
    )


def _read_findings(transcript: Transcript) -> tuple[list[RecordedFinding], list[str], str | None]:
    """The findings, the chain's hash after each number of them, and any problem."""
    folder, hashes = transcript.path.parent, [""]
    try:
        recorded = findings.recorded(folder)
        for number, (seq, body, stored) in enumerate(findings.chain(folder)[: len(recorded)], 1):
            if seq != number or findings.link(hashes[-1], body) != stored:
                return [], [""], f"Finding {number} in {findings.FILE_NAME} was edited, removed or reordered."
            hashes.append(stored)
    except UsageError as error:
        return [], [""], str(error)
    return recorded, hashes, None


def _check_files(
    transcript: Transcript, recorded: list[RecordedFinding]
) -> tuple[str | None, tuple[str, ...]]:
    """The first file of a finding that is not as it was recorded, and those that predate the record."""
    folder = transcript.path.parent
    for name, finding in findings.by_file(recorded).items():
        if not (folder / name).is_file():
            continue
        if (folder / name).read_bytes() != finding.files[name].encode(errors="replace"):
            return f"{name} is not as it was recorded; run its analysis again.", ()
        if finding.basis.workflow and not finding.basis.is_published(transcript):
            return f"{name} was made from results that have since changed; run its analysis again.", ()
    old = sorted(
        f"{findings.OLD_FOLDER}/{path.name}" for path in (folder / findings.OLD_FOLDER).glob("*.json")
    )
    others = (*findings.unrecorded_files(folder, recorded), *old)
    if others and not findings.may_have_old_findings(transcript):
        return f"{printable(others[0])} is not on the record; move it away, or run its analysis here.", ()
    return None, others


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
