import json
import sqlite3
from contextlib import closing

import pytest

from evenhand import Audit, Engine, LLMAgent, Text, Transcript
from evenhand.testing import ScriptedModel

AWKWARD = [
    'She said "no", twice, and then left.',
    "name of a thing, with a \\ in it\nname of a thing",
    '①② and "Ⓞ" are the marks themselves',
    "这是一个没有空格的很长的句子",
    ":[0,1,2,3,4,5,6,7,8,9,10,11,12]",
]


class Echo(LLMAgent[Text, Text]):
    instructions = "Say the text again, word for word, and add nothing to it."

    def prompt(self, request):
        return request.text


async def echo_all(folder, texts):
    echo = Echo("echo", ScriptedModel(lambda call: Text(text=call.messages[-1]["content"])))
    async with Engine(folder) as engine:
        async for _ in engine.map(lambda talk, text: talk.ask(echo, Text(text=text)), texts):
            pass


@pytest.mark.parametrize("text", AWKWARD)
async def test_any_text_comes_back_whole_through_a_plain_sqlite_client(tmp_path, text):
    await echo_all(tmp_path, [text])
    with closing(sqlite3.connect(tmp_path / "transcript.sqlite")) as db:
        [(request, reply)] = db.execute("SELECT request, reply FROM calls")
        [(result,)] = db.execute("SELECT result FROM outcomes")
    assert json.loads(request)["messages"][-1]["content"] == text
    assert json.loads(reply) == json.loads(result) == {"text": text}


async def test_instructions_and_texts_are_stored_once(tmp_path):
    await echo_all(tmp_path, [f"This is sentence number {number}." for number in range(20)])
    stored = (tmp_path / "transcript.sqlite").read_bytes()
    assert stored.count(Echo.instructions.encode()) == 1
    with Transcript(tmp_path) as transcript:
        assert transcript.query("SELECT count(*) FROM parts WHERE json LIKE 'This is%'") == [(20,)]


async def test_an_edit_to_a_stored_part_breaks_the_chain(tmp_path):
    await echo_all(tmp_path, AWKWARD)
    with closing(sqlite3.connect(tmp_path / "transcript.sqlite")) as db, db:
        db.execute("UPDATE parts SET json = replace(json, 'twice', 'once')")
    with Audit(tmp_path) as audit:
        assert "was edited" in audit.verify().problem
