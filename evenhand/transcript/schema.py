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

# Text that many events repeat is stored once, in `parts`, and `events` becomes a view that puts it back.
# A stored body is still JSON, so the views expand it only for the columns that can hold such text.
_SECOND = """
PRAGMA legacy_alter_table = ON;
ALTER TABLE events RENAME TO entries;
PRAGMA legacy_alter_table = OFF;
ALTER TABLE entries ADD COLUMN opening INTEGER;
ALTER TABLE entries ADD COLUMN schema INTEGER;
ALTER TABLE entries ADD COLUMN text1 INTEGER;
ALTER TABLE entries ADD COLUMN text2 INTEGER;
ALTER TABLE entries ADD COLUMN text3 INTEGER;
ALTER TABLE entries ADD COLUMN text4 INTEGER;
DROP INDEX IF EXISTS events_by_key;
CREATE INDEX entries_by_conversation ON entries (conversation);
CREATE INDEX shared_entries_by_key ON entries (conversation, key) WHERE conversation = '';
CREATE TABLE parts (id INTEGER PRIMARY KEY, json TEXT NOT NULL);

CREATE VIEW events AS
SELECT seq, at, run, stage, conversation, attempt, kind, key,
    iif(coalesce(opening, schema, text1, text2, text3, text4) IS NULL, body,
        replace(replace(replace(replace(replace(replace(body,
            '"Ⓞ"', ifnull((SELECT json FROM parts WHERE id = opening), '')),
            '"Ⓢ"', ifnull((SELECT json FROM parts WHERE id = schema), '')),
            '①', ifnull((SELECT json FROM parts WHERE id = text1), '')),
            '②', ifnull((SELECT json FROM parts WHERE id = text2), '')),
            '③', ifnull((SELECT json FROM parts WHERE id = text3), '')),
            '④', ifnull((SELECT json FROM parts WHERE id = text4), ''))) AS body,
    iif(typeof(hash) = 'blob', lower(hex(hash)), hash) AS hash
FROM entries;

-- Statements that were written for format 1, in which `events` was a table, still work.
CREATE TRIGGER delete_event INSTEAD OF DELETE ON events BEGIN DELETE FROM entries WHERE seq = old.seq; END;
CREATE TRIGGER insert_event INSTEAD OF INSERT ON events BEGIN
    INSERT INTO entries (seq, at, run, stage, conversation, attempt, kind, key, body, hash) VALUES (
        new.seq, new.at, new.run, new.stage, new.conversation, new.attempt, new.kind, new.key, new.body,
        new.hash);
END;
CREATE TRIGGER update_event INSTEAD OF UPDATE ON events BEGIN
    DELETE FROM events WHERE seq = old.seq;
    INSERT INTO events VALUES (
        new.seq, new.at, new.run, new.stage, new.conversation, new.attempt, new.kind, new.key, new.body,
        new.hash);
END;

DROP VIEW IF EXISTS messages;
CREATE VIEW messages AS
SELECT seq, e.at, e.run, e.stage, e.conversation, e.attempt, e.key,
    json_extract(e.body, '$.parent') AS parent,
    json_extract(events.body, '$.sender') AS sender,
    json_extract(events.body, '$.recipient') AS recipient,
    json_extract(events.body, '$.type') AS type,
    json_extract(events.body, '$.payload') AS payload,
    json_extract(e.body, '$.calls') AS calls
FROM entries AS e LEFT JOIN events USING (seq) WHERE e.kind = 'message';

DROP VIEW IF EXISTS calls;
CREATE VIEW calls AS
SELECT seq, e.at, e.run, e.stage, e.conversation, e.attempt, e.key,
    json_extract(e.body, '$.agent') AS agent,
    json_extract(e.body, '$.model') AS model,
    json_extract(e.body, '$.backend') AS backend,
    json_extract(e.body, '$.status') AS status,
    json_extract(events.body, '$.request') AS request,
    json_extract(events.body, '$.reply.text') AS reply,
    json_extract(e.body, '$.reply.model') AS model_version,
    ifnull(json_extract(e.body, '$.reply.usage.input'), json_extract(e.body, '$.usage.input'))
        AS input_tokens,
    ifnull(json_extract(e.body, '$.reply.usage.output'), json_extract(e.body, '$.usage.output'))
        AS output_tokens,
    json_extract(e.body, '$.reply.usage.cached') AS cached_tokens,
    json_extract(e.body, '$.reply.usage.estimated') AS estimated,
    json_extract(e.body, '$.metered') AS metered,
    json_extract(e.body, '$.cost') AS cost,
    json_extract(e.body, '$.latency') AS latency,
    json_extract(e.body, '$.tries') AS tries,
    json_extract(events.body, '$.errors') AS errors
FROM entries AS e LEFT JOIN events USING (seq) WHERE e.kind = 'call';

DROP VIEW IF EXISTS outcomes;
CREATE VIEW outcomes AS
SELECT seq, e.at, e.run, e.stage, e.conversation, e.attempt,
    json_extract(e.body, '$.status') AS status,
    json_extract(events.body, '$.item') AS item,
    json_extract(events.body, '$.result') AS result,
    json_extract(events.body, '$.error') AS error,
    json_extract(e.body, '$.retry') AS retry
FROM entries AS e LEFT JOIN events USING (seq) WHERE e.kind = 'outcome';

CREATE VIEW charges AS
SELECT seq, at, run, stage,
    json_extract(body, '$.agent') AS agent,
    json_extract(body, '$.model') AS model,
    json_extract(body, '$.usage.input') AS input_tokens,
    json_extract(body, '$.usage.output') AS output_tokens,
    json_extract(body, '$.usage.cached') AS cached_tokens,
    json_extract(body, '$.usage.estimated') AS estimated,
    json_extract(body, '$.cost') AS cost,
    json_extract(body, '$.ticket') AS ticket
FROM entries WHERE conversation = '' AND key = 'charge' AND json_extract(body, '$.usage') IS NOT NULL
AND seq NOT IN (
    SELECT json_extract(body, '$.settles') AS settles FROM entries
    WHERE kind IN ('call', 'charge') AND settles IS NOT NULL);
"""

# A run refers to the conversations that went as in an earlier run, and the views list them under both.
# DISTINCT removes nothing: it has SQLite read the references once for a query, not for each row of a join.
_THIRD = """
CREATE VIEW reuses AS
SELECT e.seq, e.at, e.run, e.stage, ending.conversation, ending.attempt,
    ending.seq AS outcome, ending.run AS from_run
FROM entries AS e CROSS JOIN json_each(e.body) AS listed CROSS JOIN entries AS ending
WHERE e.conversation = '' AND e.key = 'reused-outcomes' AND ending.seq = listed.value;

DROP VIEW IF EXISTS messages;
CREATE VIEW messages AS
SELECT seq, e.at, e.run, e.stage, e.conversation, e.attempt, e.key,
    json_extract(e.body, '$.parent') AS parent,
    json_extract(events.body, '$.sender') AS sender,
    json_extract(events.body, '$.recipient') AS recipient,
    json_extract(events.body, '$.type') AS type,
    json_extract(events.body, '$.payload') AS payload,
    json_extract(e.body, '$.calls') AS calls
FROM entries AS e LEFT JOIN events USING (seq) WHERE e.kind = 'message'
UNION ALL
SELECT e.seq, e.at, r.run, r.stage, r.conversation, e.attempt, e.key,
    json_extract(e.body, '$.parent'),
    json_extract(events.body, '$.sender'),
    json_extract(events.body, '$.recipient'),
    json_extract(events.body, '$.type'),
    json_extract(events.body, '$.payload'),
    json_extract(e.body, '$.calls')
FROM (SELECT DISTINCT run, stage, conversation, attempt, outcome, from_run FROM reuses) AS r
JOIN entries AS e ON e.conversation = r.conversation AND e.seq < r.outcome
    AND e.run = r.from_run AND e.stage = r.stage AND e.attempt = r.attempt
LEFT JOIN events ON events.seq = e.seq WHERE e.kind = 'message';

DROP VIEW IF EXISTS outcomes;
CREATE VIEW outcomes AS
SELECT seq, e.at, e.run, e.stage, e.conversation, e.attempt,
    json_extract(e.body, '$.status') AS status,
    json_extract(events.body, '$.item') AS item,
    json_extract(events.body, '$.result') AS result,
    json_extract(events.body, '$.error') AS error,
    json_extract(e.body, '$.retry') AS retry
FROM entries AS e LEFT JOIN events USING (seq) WHERE e.kind = 'outcome'
UNION ALL
SELECT e.seq, e.at, r.run, r.stage, r.conversation, e.attempt,
    json_extract(e.body, '$.status'),
    json_extract(events.body, '$.item'),
    json_extract(events.body, '$.result'),
    json_extract(events.body, '$.error'),
    json_extract(e.body, '$.retry')
FROM (SELECT DISTINCT run, stage, conversation, outcome FROM reuses) AS r
JOIN entries AS e ON e.seq = r.outcome LEFT JOIN events ON events.seq = e.seq;
"""

MIGRATIONS = [_FIRST, _SECOND, _THIRD]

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
