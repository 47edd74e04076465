import asyncio
import json
from typing import Annotated, Literal

import pytest
from pydantic import Field, field_validator
from typer.testing import CliRunner

from evenhand import Agent, Engine, Message, Transcript, Waiting, publish
from evenhand.cli import app
from evenhand.transcript.turns import folder_lock


class Draft(Message):
    text: str


class Review(Message):
    approved: bool
    tone: Literal["far too loaded", "fair"]
    stars: Annotated[int, Field(ge=1, le=5)] | None
    note: str = "None."

    @field_validator("note")
    @classmethod
    def is_polite(cls, note):
        if note == "Rubbish":
            raise ValueError("be polite")
        return note


class Editor(Agent[Draft, Review]):
    async def respond(self, request, context):
        raise Waiting


class Signer(Agent[Draft, bool]):
    shareable = True

    async def respond(self, request, context):
        raise Waiting


GOOD = {"approved": True, "tone": "fair", "stars": 4}
TEXTS = ["Taxes \x1b[2J[red]rose.", "Rain fell."]


def program(folder, person=Editor):
    async def main():
        async with Engine(folder, concurrency=1) as engine:
            return await engine.map(lambda talk, text: talk.ask(person("editor"), Draft(text=text)), TEXTS)

    return [each.result for each in asyncio.run(main())]


def answer(folder, *options, typed=None):
    return CliRunner().invoke(app, ["answer", str(folder), *options], input=typed, catch_exceptions=False)


def waiting(folder):
    return json.loads(answer(folder, "--json").stdout)


def give(folder, *answers):
    file = folder.parent / "answers.json"
    file.write_text(json.dumps([q | {"answer": a} for q, a in zip(waiting(folder), answers, strict=True)]))
    return answer(folder, "--from", str(file), "--by", "Gwendolyn")


@pytest.fixture
def folder(tmp_path):
    program(tmp_path / "run")
    return tmp_path / "run"


def test_answers_at_the_prompt_are_checked_field_by_field_and_picked_up(folder):
    said = answer(folder, "--by", "Gwendolyn", typed="perhaps\nyes\nFair\n9\n4\n\nno\n").stdout
    assert "'perhaps' is not of type 'boolean'" in said
    assert "9 is greater than the maximum of 5" in said
    assert "\\x1b[2J[red]rose." in said
    assert "Answers recorded: 1. Still waiting: 1." in said
    assert program(folder) == [Review(**GOOD), None]
    with Transcript(folder) as transcript:
        assert transcript.query("SELECT body ->> '$.by' FROM events WHERE kind = 'answer'") == [
            ("Gwendolyn",)
        ]


def test_a_bare_no_from_a_shared_agent_is_an_answer(tmp_path):
    program(tmp_path, Signer)
    answer(tmp_path, typed="/skip\nno\n")
    assert len(waiting(tmp_path)) == 1
    assert program(tmp_path, Signer) == [None, False]


def test_a_wrong_answer_in_a_file_loses_no_other(folder):
    done = give(folder, GOOD | {"tone": "odd", "notes": ""}, GOOD)
    assert done.exit_code == 2
    assert "tone: 'odd' is not one of" in done.stdout
    assert "There is no field 'notes'" in done.stdout
    assert give(folder, GOOD).exit_code == 0
    assert answer(folder, "--from", str(folder.parent / "answers.json")).exit_code == 0
    assert program(folder) == [Review(**GOOD)] * 2
    assert waiting(folder) == []


def test_an_answer_that_the_program_turns_down_is_asked_again(folder):
    give(folder, GOOD | {"note": "Rubbish"}, GOOD)
    assert program(folder) == [None, Review(**GOOD)]
    assert "be polite" in waiting(folder)[0]["rejected"]["problem"]
    give(folder, GOOD)
    assert program(folder) == [Review(**GOOD)] * 2


def test_a_held_folder_can_be_listed_but_not_answered(folder):
    with folder_lock(folder):
        assert len(waiting(folder)) == 2
        assert "answer once it has ended" in answer(folder).output


def test_a_folder_of_no_run_is_not_made(tmp_path):
    assert answer(tmp_path / "typo").exit_code == 2
    assert not (tmp_path / "typo").exists()


def test_an_archive_does_not_name_who_answered(folder):
    give(folder, GOOD, GOOD)
    publish(folder, folder.parent / "archive")
    assert b"Gwendolyn" not in (folder.parent / "archive" / "transcript.sqlite").read_bytes()
