"""The transcript's tables, as numbered migrations. A released migration is never edited."""

import sqlite3
from pathlib import Path

from evenhand.core.errors import UsageError

FILE_NAME = "transcript.sqlite"
APPLICATION_ID = int.from_bytes(b"EVNH")

# One table keeps the hash chain simple and lets a group commit be a single statement.
_FIRST = """
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    run TEXT NOT NULL,
    stage TEXT NOT NULL,
    conversation TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_key ON events (conversation, key);

CREATE VIEW runs AS
SELECT seq, at, run,
    json_extract(body, '$.version') AS version,
    json_extract(body, '$.seed') AS seed,
    json_extract(body, '$.settings') AS settings
FROM events WHERE conversation = '' AND key = 'run';

CREATE VIEW messages AS
SELECT seq, at, run, stage, conversation, attempt, key,
    json_extract(body, '$.parent') AS parent,
    json_extract(body, '$.sender') AS sender,
    json_extract(body, '$.recipient') AS recipient,
    json_extract(body, '$.type') AS type,
    json_extract(body, '$.payload') AS payload,
    json_extract(body, '$.calls') AS calls
FROM events WHERE kind = 'message';

CREATE VIEW calls AS
SELECT seq, at, run, stage, conversation, attempt, key,
    json_extract(body, '$.agent') AS agent,
    json_extract(body, '$.model') AS model,
    json_extract(body, '$.backend') AS backend,
    json_extract(body, '$.status') AS status,
    json_extract(body, '$.request') AS request,
    json_extract(body, '$.reply.text') AS reply,
    json_extract(body, '$.reply.model') AS model_version,
    json_extract(body, '$.reply.usage.input') AS input_tokens,
    json_extract(body, '$.reply.usage.output') AS output_tokens,
    json_extract(body, '$.reply.usage.cached') AS cached_tokens,
    json_extract(body, '$.reply.usage.estimated') AS estimated,
    json_extract(body, '$.metered') AS metered,
    json_extract(body, '$.cost') AS cost,
    json_extract(body, '$.latency') AS latency,
    json_extract(body, '$.tries') AS tries,
    json_extract(body, '$.errors') AS errors
FROM events WHERE kind = 'call';

CREATE VIEW outcomes AS
SELECT seq, at, run, stage, conversation, attempt,
    json_extract(body, '$.status') AS status,
    json_extract(body, '$.item') AS item,
    json_extract(body, '$.result') AS result,
    json_extract(body, '$.error') AS error,
    json_extract(body, '$.retry') AS retry
FROM events WHERE kind = 'outcome';
"""

MIGRATIONS = [_FIRST]

VERSION_QUERY = """
SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
FROM pragma_application_id, pragma_user_version
"""


def check_version(path: Path, application_id: int, version: int, tables: int) -> int:
    """The format version of a file, from the row that `VERSION_QUERY` gives, if this release can open it."""
    if tables and application_id != APPLICATION_ID:
        raise not_a_transcript(path)
    if version > len(MIGRATIONS):
        raise UsageError(f"{path} was written by a newer Evenhand (format {version}); upgrade to open it.")
    return version


def upgrade_script(version: int) -> str:
    """SQL that brings a file from `version` up to date: all of the way, or not at all."""
    steps = "\n".join(MIGRATIONS[version:])
    stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)};"
    return f"BEGIN; {steps} {stamp} COMMIT;" if steps else ""


def not_a_transcript(path: Path) -> UsageError:
    return UsageError(f"{path} is not an Evenhand transcript; move it away or choose another folder.")


def is_foreign(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
