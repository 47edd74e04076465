import random

import pytest

from evenhand import Engine, Transcript
from evenhand.runs import recorded
from evenhand.runs.recorded import note_input_rows, read_rows

ROWS = [{"text": f"This is sentence {number}. " * 8, "weight": number % 2} for number in range(50)]
NEW = {"text": "New.", "weight": 0}
EDITS = {
    "a typo": [*ROWS[:25], NEW, *ROWS[26:]],
    "an insertion at the top": [NEW, *ROWS],
    "a deletion": ROWS[1:],
    "a reordering": random.Random(0).sample(ROWS, len(ROWS)),
    "repeats": [NEW, *ROWS, NEW, ROWS[0]],
}


@pytest.fixture(autouse=True)
def small_notes(monkeypatch):
    monkeypatch.setattr(recorded, "_ROWS_PER_NOTE", 20)


async def record(folder, number, rows):
    """The rows as they are read back, and the bytes of the run's notes."""
    async with Engine(folder, settings={"edit": number}) as engine:
        await note_input_rows(engine, rows)
    with Transcript(folder) as transcript:
        sql = "SELECT sum(length(body)) FROM events WHERE run = ? AND kind = 'rows'"
        return read_rows(transcript, engine.run_id, "rows"), transcript.query(sql, engine.run_id)[0][0]


@pytest.mark.parametrize("edit", EDITS)
async def test_an_edited_input_is_small_and_reads_whole(tmp_path, edit):
    _, whole = await record(tmp_path, 0, ROWS)
    rows, added = await record(tmp_path, 1, EDITS[edit])
    assert rows == EDITS[edit]
    assert added < whole / 10


async def test_each_input_of_a_chain_of_edits_reads_whole_and_resumes_for_nothing(tmp_path):
    first = [await record(tmp_path, number, rows) for number, rows in enumerate(EDITS.values())]
    again = [await record(tmp_path, number, rows) for number, rows in enumerate(EDITS.values())]
    assert [rows for rows, _ in first] == list(EDITS.values())
    assert again == first


async def test_a_cell_that_is_equal_but_of_another_type_is_not_reused(tmp_path):
    await record(tmp_path, 0, [{"weight": 1}])
    [row], _ = await record(tmp_path, 1, [{"weight": True}])
    assert row["weight"] is True


async def test_a_users_note_of_the_same_name_is_passed_over(tmp_path):
    async with Engine(tmp_path) as engine:
        await engine.note("rows", 50)
    rows, _ = await record(tmp_path, 0, ROWS)
    assert rows == ROWS
