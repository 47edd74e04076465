"""Taking people's answers, at a prompt or from a file."""

import asyncio
import getpass
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import filelock
import typer

from evenhand.audit import prose
from evenhand.cli.common import say
from evenhand.core.errors import UsageError
from evenhand.transcript import Transcript, TranscriptWriter
from evenhand.transcript.questions import (
    RecordedQuestion,
    answer_to,
    read_questions,
    record_answer,
    waiting_questions,
)

Record = Callable[[RecordedQuestion, Any], None]

_FLAGS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_KINDS = {"boolean": "yes or no", "integer": "a whole number", "number": "a number", "string": "text"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "up to", "exclusiveMaximum": "under"}
_DEFAULT = object()


class _Skipped(Exception):
    """The person leaves this question for later."""


def list_questions(folder: Path) -> None:
    with Transcript(folder) as transcript:
        waiting = waiting_questions(transcript)
    shown = ("id", "agent", "request", "type", "schema", "rejected")
    listed = [{name: getattr(each, name) for name in shown} | {"answer": None} for each in waiting]
    typer.echo(json.dumps(listed, indent=2))


def answer_questions(folder: Path, by: str | None, file: Path | None) -> None:
    """Each answer is committed as it is given. Input is read outside the event loop, for Ctrl-C's sake."""
    Transcript(folder).close()  # A writer would make the folder, were it not a run's.
    name, entries = _name(by), _read_entries(file) if file else None
    with asyncio.Runner() as runner:
        try:
            writer = runner.run(TranscriptWriter(folder).__aenter__())
        except UsageError as error:
            if isinstance(error.__context__, filelock.Timeout):
                raise UsageError(
                    f"A run or another command holds {folder}; answer once it has ended."
                ) from None
            raise

        def record(question: RecordedQuestion, answer: Any) -> None:
            runner.run(record_answer(writer, question, answer, name))

        try:
            before = waiting_questions(writer.reader)
            if entries is None:
                _ask_all(before, record, name)
            problems = _take(entries or [], writer.reader, record)
            left = len(waiting_questions(writer.reader))
        finally:
            runner.run(writer.__aexit__())
    if before:
        advice = " Run the program again to go on." * (left < len(before))
        say(f"Answers recorded: {len(before) - left:,}. Still waiting: {left:,}.{advice}")
    else:
        say(f"No question is waiting in {folder}.")
    for problem in problems:
        say(problem)
    if problems:
        raise UsageError(f"Answers not recorded: {len(problems):,}. Correct them, and give the file again.")


def _name(by: str | None) -> str:
    if by is None:
        with suppress(OSError, KeyError):
            by = getpass.getuser()
    if not (by and by.strip()):
        raise UsageError("Say who answers, with --by NAME.")
    return by.strip()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _read_entries(file: Path) -> list[dict[str, Any]]:
    from evenhand.corpus.files import read_text

    try:
        entries = json.loads(read_text(file), parse_constant=_refuse_constant)
    except ValueError as error:
        raise UsageError(f"{file} cannot be read as JSON ({error}); start from what --json prints.") from None
    if isinstance(entries, list) and all(
        isinstance(e, dict) and {"id", "answer"} <= e.keys() for e in entries
    ):
        return entries
    raise UsageError(f'{file} must be a list of objects with an "id" and an "answer", as --json prints.')


def _take(entries: list[dict[str, Any]], transcript: Transcript, record: Record) -> list[str]:
    """Record the answers that fit, and say what is wrong with the others."""
    questions, problems = {each.id: each for each in read_questions(transcript)}, []
    for entry in entries:
        if entry["answer"] is None:
            continue
        try:
            if (question := questions.get(str(entry["id"]))) is None:
                raise UsageError("No such question is waiting; --json lists those that are.")
            if (standing := answer_to(transcript, question)) is None:
                record(question, entry["answer"])
            elif standing != entry["answer"]:
                raise UsageError("It has another answer already, which stands.")
        except UsageError as error:
            problems.append(f"Question {entry['id']}: {error}")
    return problems


def _ask_all(questions: list[RecordedQuestion], record: Record, name: str) -> None:
    if questions:
        say(f"You answer as {name}. Type /skip to leave a question for later, or /quit to stop.")
    with suppress(EOFError):
        for number, question in enumerate(questions, 1):
            say(f"\nQuestion {number} of {len(questions)}, for {question.agent}")
            for field in prose.fields(question.request):
                say("  " + ": ".join(str(part) for part in field[:2] if part).replace("\n", "\n    "))
            if question.rejected:
                earlier = json.dumps(question.rejected["answer"], ensure_ascii=False)
                say(f"The program turned down {earlier}. {question.rejected['problem']}")
            with suppress(_Skipped):
                _ask(question, record)


def _ask(question: RecordedQuestion, record: Record) -> None:
    required = question.resolved(question.schema).get("required", ())
    while True:
        given = {
            name: _ask_field(question, name, part, name in required) for name, part in question.fields.items()
        }
        answer = {name: value for name, value in given.items() if value is not _DEFAULT}
        try:
            record(question, answer if given else _ask_field(question, "answer", question.schema, True))
            return
        except UsageError as error:
            say(f"  {error}")


def _ask_field(question: RecordedQuestion, name: str, part: dict[str, Any], is_required: bool) -> Any:
    field = question.resolved(part)
    kinds = [question.resolved(each) for each in field.get("anyOf", [field])]
    takes_null = any(kind.get("type") == "null" for kind in kinds)
    hints = [_hint(kind) for kind in kinds if kind.get("type") != "null"]
    hints += ["Enter for the default"] if not is_required else ["Enter for none"] * takes_null
    if description := field.get("description"):
        say(description)
    while True:
        say(f"{name} ({'; '.join(hints)})")
        line = input("> ").strip()
        if line in ("/skip", "/quit"):
            raise _Skipped if line == "/skip" else EOFError
        if not line and (takes_null or not is_required):
            return None if is_required else _DEFAULT
        readings = _readings(line, kinds)
        for value in readings if line else ():
            if not question.problems_with(value, part):
                return value
        say(f"  {' '.join(question.problems_with(readings[0], part)) if line else 'This needs an answer.'}")


def _options(kind: dict[str, Any]) -> list[Any]:
    return list(kind.get("enum", [kind["const"]] if "const" in kind else []))


def _hint(kind: dict[str, Any]) -> str:
    if options := _options(kind):
        return " | ".join(map(str, options))
    bounds = (f"{words} {kind[bound]}" for bound, words in _BOUNDS.items() if bound in kind)
    return " ".join([kind.get("format") or _KINDS.get(str(kind.get("type")), "JSON"), *bounds])


def _readings(line: str, kinds: list[dict[str, Any]]) -> list[Any]:
    """What a typed line may mean, the likeliest first."""
    types = [kind.get("type") for kind in kinds if kind.get("type") != "null"]
    options = [option for kind in kinds for option in _options(kind)]
    readings = [each for each in options if str(each) == line]
    readings += [each for each in options if str(each).casefold() == line.casefold()]
    if "boolean" in types and line.lower() in _FLAGS:
        readings.append(_FLAGS[line.lower()])
    if any(each != "string" for each in types):
        with suppress(ValueError):
            readings.append(json.loads(line, parse_constant=_refuse_constant))
    return [*readings, line]
