import asyncio
import sqlite3
from contextlib import closing

import pytest

from evenhand import Transcript, UsageError
from evenhand.transcript import Event, TranscriptWriter, schema


async def write(folder, count=1):
    async with TranscriptWriter(folder) as writer:
        for number in range(count):
            writer.append("run", "stage", "talk", 1, "note", str(number), "{}")


async def test_the_chain_runs_across_commits_and_reopenings(tmp_path):
    await write(tmp_path, 4500)
    await write(tmp_path, 2)
    with Transcript(tmp_path) as transcript:
        rows = transcript.query("SELECT * FROM events ORDER BY seq")
    assert [row[0] for row in rows] == list(range(1, 4503))
    previous = ""
    for *event, stored in rows:
        assert stored == (previous := Event(*event).link(previous))


async def test_concurrent_commits_go_out_as_a_group(tmp_path):
    statements = []
    async with TranscriptWriter(tmp_path) as writer:
        await writer._db.set_trace_callback(statements.append)

        async def commit_one(number):
            writer.append("run", "stage", "talk", 1, "note", str(number), "{}")
            await writer.commit()

        await asyncio.gather(*map(commit_one, range(200)))
        assert len(writer.reader.conversation("talk")) == 200
    assert len(statements) == 1


async def test_a_migration_keeps_what_is_stored(tmp_path, monkeypatch):
    await write(tmp_path)
    monkeypatch.setattr(
        schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE VIEW later AS SELECT key FROM events;"]
    )
    await write(tmp_path)
    with Transcript(tmp_path) as transcript:
        assert len(transcript.query("SELECT * FROM later")) == 2

    monkeypatch.undo()
    with pytest.raises(UsageError, match="newer Evenhand"):
        await write(tmp_path)


@pytest.mark.parametrize("is_database", [True, False])
async def test_someone_elses_file_is_left_alone(tmp_path, is_database):
    path = tmp_path / "transcript.sqlite"
    if is_database:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE theirs (x)")
    else:
        path.write_text("Not a database at all, only some text.")
    before = path.read_bytes()
    with pytest.raises(UsageError, match="not an Evenhand transcript"):
        await write(tmp_path)
    assert path.read_bytes() == before


async def test_a_second_writer_is_told_at_once(tmp_path):
    async with TranscriptWriter(tmp_path):
        with pytest.raises(UsageError, match="Another run is writing"):
            await write(tmp_path)
    await write(tmp_path)
