import re
import sqlite3
from contextlib import closing

import pytest

from evenhand import Audit, Engine


def alter(folder, script):
    with closing(sqlite3.connect(folder / "transcript.sqlite")) as db:
        db.executescript(script)


def verify(folder, expect=None):
    with Audit(folder) as audit:
        return audit.verify(expect)


SWAP = "UPDATE events SET seq = -1 WHERE seq = 40; UPDATE events SET seq = 40 WHERE seq = 70;"


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("UPDATE events SET body = body || ' ' WHERE seq IN (40, 60)", "Event 40 (.*) was edited"),
        ("UPDATE events SET at = at + 1 WHERE seq = 40", "Event 40 (.*) was edited"),
        ("UPDATE events SET body = x'ff' WHERE seq = 40", "Event 40 (.*) was edited"),
        ("UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE seq = 40", "beyond event 39"),
        ("UPDATE events SET hash = 'x' WHERE seq = 40", "Event 40 (.*) was edited"),
        ("DELETE FROM events WHERE seq = 40", "Event 40 was removed"),
        ("DELETE FROM events WHERE seq = 1", "Event 1 was removed"),
        (f"{SWAP} UPDATE events SET seq = 70 WHERE seq = -1", "Event 40 (.*) was reordered: it is now at 70"),
        ("DROP VIEW calls; CREATE VIEW calls AS SELECT 1", "`calls` was edited"),
    ],
)
def test_the_first_alteration_is_named(cli, study, script, named):
    alter(study, script)
    result = cli("audit", "verify", study)
    assert result.exit_code == 1 and re.search(named, result.stdout)


def test_only_the_digest_shows_that_the_end_was_cut_off(cli, study):
    digest = verify(study).digest
    assert cli("audit", "verify", study, "--expect", digest.upper()).exit_code == 0
    alter(study, "DELETE FROM events WHERE seq > 100")
    assert verify(study).ok and "cut short" in verify(study, digest).problem
    assert cli("audit", "verify", study, "--expect", digest[:16]).exit_code == 2


async def test_later_events_are_told_from_an_alteration(study):
    before = verify(study)
    async with Engine(study):
        pass
    assert f"matches the first {before.events:,} events" in verify(study, before.digest).problem


def test_an_unreadable_event_gets_a_sentence(cli, study):
    alter(study, "UPDATE events SET body = '[' WHERE kind = 'message'")
    result = cli("audit", "list", study)
    assert result.exit_code == 2 and "audit verify" in result.stderr
