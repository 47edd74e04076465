"""The record of a folder's findings: an append-only, hash-chained file beside the transcript.

It is a file of its own, so that the transcript keeps one writer, and an analysis never waits for a run.
"""

import hashlib
import json
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, field_validator

from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.transcript.events import Kind
from evenhand.transcript.reader import Transcript

FILE_NAME = "findings.sqlite"
OLD_FOLDER = "findings"
"""Where release 9f408c6 kept findings, as JSON files that no digest covers."""

_FORMAT = 1
_FINDING_FILE = re.compile(r"(comparison(-[\w-]*)?|validation)\.(md|json|svg)|calibration\.svg")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS findings (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON findings
    BEGIN SELECT raise(ABORT, 'append only'); END;
CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON findings
    BEGIN SELECT raise(ABORT, 'append only'); END;
PRAGMA user_version = {_FORMAT};
COMMIT;
"""


class Basis(BaseModel, frozen=True):
    """The results that a finding was made from. Take it before reading them, since a run may be going."""

    run: str
    digest: str
    """The hash of the run's conclusion or, without `workflow`, of the transcript's newest event."""
    workflow: str | None = None

    @classmethod
    def published(cls, transcript: Transcript, workflow: str = "annotate") -> Self:
        """The results that the folder's files are from."""
        if conclusion := transcript.conclusion(workflow):
            return cls(run=conclusion.run, digest=conclusion.digest, workflow=workflow)
        return cls(run="", digest=transcript.last()[1])

    @classmethod
    def so_far(cls, transcript: Transcript, run: str) -> Self:
        """A run's conversations up to now, under any protocol, whether it has ended or not."""
        workflow = next((each.workflow for each in transcript.runs() if each.id == run), None)
        conclusion = transcript.conclusion(workflow, run) if workflow else None
        if conclusion and not transcript.latest_outcomes(run, after=conclusion.seq):
            return cls(run=run, digest=conclusion.digest, workflow=workflow)
        return cls(run=run, digest=transcript.last()[1])

    def holds(self, transcript: Transcript) -> bool:
        """Whether its run's results are still these."""
        if self.workflow:
            conclusion = transcript.conclusion(self.workflow, self.run)
            return conclusion is not None and conclusion.digest == self.digest
        sql = "SELECT seq FROM events WHERE hash = ? ORDER BY seq DESC LIMIT 1"
        places = transcript.query(sql, self.digest)
        return bool(places) and not transcript.latest_outcomes(self.run, after=places[0][0])

    def is_published(self, transcript: Transcript) -> bool:
        """Whether it holds, and no other run's files have taken the place of its run's."""
        return self == self.published(transcript, self.workflow) if self.workflow else self.holds(transcript)


class RecordedFinding(BaseModel):
    """One analysis of a run: what was asked, what it was given, and what it found."""

    kind: str
    """Such as "compare", "validate", "debates" or "scan"."""
    name: str
    """A later finding of the same run with this name is shown in its place."""
    basis: Basis
    options: dict[str, Any] = {}
    """The command's options, as JSON data. They hold no local path."""
    inputs: dict[str, Any] = {}
    """What it read beyond the transcript. People's labels are under "labels", by item and never by text."""
    shown: dict[str, Any] = {}
    """What the methods text and the viewer show: the fields of `audit.findings.Finding`."""
    files: dict[str, str] = {}
    """The text of each file that it wrote, by name."""
    in_folder: bool = True
    """False if the files were written somewhere other than the run's folder."""
    events: int = 0
    """How many events the transcript had when it was recorded."""
    at: float = 0.0

    @field_validator("files")
    @classmethod
    def _stay_in_folder(cls, files: dict[str, str]) -> dict[str, str]:
        # The folder may be someone else's, and no name may lead out of it or stand for a record.
        if not all(re.fullmatch(r"\w[\w.-]*", name) and ".sqlite" not in name for name in files):
            raise ValueError("a finding's files need plain names")
        return files


class Link(NamedTuple):
    """A finding as it is stored."""

    seq: int
    body: str
    hash: str


def link(previous: str, body: str) -> str:
    """The hash of a finding that follows the one with the hash `previous`."""
    return hashlib.sha256(f"{previous}\n{body}".encode()).hexdigest()


def joint_digest(of_events: str, of_findings: str) -> str:
    """The digest to cite. While there is no finding, it is the transcript's own."""
    return link(of_events, of_findings) if of_findings else of_events


def append(folder: Path, finding: RecordedFinding) -> None:
    """Add a finding to the chain, unless it only repeats the newest one about the same thing.

    To copy a record beside a transcript that was hashed anew, append each of `recorded` with the new
    `basis.digest` and `events`. A finding keeps any `at` that it has.
    """
    body = encode(finding.model_copy(update={"at": finding.at or time.time()}))
    new = _parse(folder, body)
    with _open(folder, "rwc") as db:
        db.executescript(_SCHEMA)
        db.execute("BEGIN IMMEDIATE")
        rows = db.execute("SELECT body, hash FROM findings ORDER BY seq").fetchall()
        earlier = (_parse(folder, each) for each, _ in reversed(rows))
        last = next((old for old in earlier if old.name == new.name or old.files.keys() & new.files), None)
        if last is None or last.model_copy(update={"at": new.at, "events": new.events}) != new:
            db.execute(
                "INSERT INTO findings VALUES (NULL, ?, ?)", (body, link(rows[-1][1] if rows else "", body))
            )
        db.execute("COMMIT")


def chain(folder: Path) -> list[Link]:
    """The stored findings, oldest first and unchecked."""
    if not (folder / FILE_NAME).exists():
        return []
    with _open(folder, "ro") as db:
        is_set_up = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        rows = db.execute("SELECT seq, body, hash FROM findings ORDER BY seq") if is_set_up else ()
        return list(map(Link._make, rows))


def recorded(folder: Path) -> list[RecordedFinding]:
    """Every finding, oldest first, with those that are stale or were replaced."""
    return [_parse(folder, each.body) for each in chain(folder)]


def by_file(findings: Sequence[RecordedFinding]) -> dict[str, RecordedFinding]:
    """For each name of a file, the finding that last wrote it in the run's folder."""
    return {name: each for each in findings if each.in_folder for name in each.files}


def unrecorded_files(folder: Path, findings: Sequence[RecordedFinding]) -> list[str]:
    """The files that have the name of a finding's, and that none of these wrote."""
    named = {path.name for path in folder.iterdir() if _FINDING_FILE.fullmatch(path.name) and path.is_file()}
    return sorted(named - by_file(findings).keys())


def may_have_old_findings(transcript: Transcript) -> bool:
    """Whether the folder was begun by a release that did not record findings."""
    first = next(transcript.events("conversation = '' AND key = ?", Kind.RUN), None)
    return transcript.format < 3 or (first is not None and "workflow_version" not in first.read())


def _parse(folder: Path, body: str) -> RecordedFinding:
    try:
        return RecordedFinding.model_validate(json.loads(body))
    except (ValueError, TypeError) as error:
        raise UsageError(f"{folder / FILE_NAME} has a finding that cannot be read; restore it.") from error


@contextmanager
def _open(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    try:
        address = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, timeout=30, isolation_level=None, uri=True)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise UsageError(f"{path} was written by a newer Evenhand; upgrade to open it.")
            yield db
    except sqlite3.Error as error:
        raise UsageError(
            f"Cannot use {path} ({error}); restore it, or copy the run to a folder that you can write to."
        ) from error
