"""The questions that wait for a person, and their answers, from the record alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable

from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.transcript.events import SHARED, Event, Kind
from evenhand.transcript.reader import Transcript
from evenhand.transcript.writer import TranscriptWriter


@dataclass(frozen=True)
class RecordedQuestion:
    asked_in: Event
    """The event that lists its conversation's questions."""
    key: str
    agent: str
    request: Any
    type: str
    schema: dict[str, Any]
    """The JSON Schema of the reply."""
    shared: bool
    rejected: dict[str, Any] | None
    """An earlier `answer` that the program's own validators turned down, and the `problem` with it."""

    @property
    def id(self) -> str:
        return self.key[:12]

    @property
    def scope(self) -> str:
        """The conversation under which its answer is stored."""
        return SHARED if self.shared else self.asked_in.key

    def resolved(self, part: Any) -> dict[str, Any]:
        """A part of the schema, with the definition that it refers to."""
        if not isinstance(part, dict):
            return {}
        name = str(part.get("$ref", "")).removeprefix("#/$defs/")
        return {**self.schema.get("$defs", {}).get(name, {}), **part}

    @property
    def fields(self) -> dict[str, Any]:
        """The schema of each field of the reply. It is empty if the reply is a single value."""
        return dict(self.resolved(self.schema).get("properties", {}))

    def problems(self, answer: Any) -> list[str]:
        """What keeps an answer from fitting the reply's type."""
        if answer is None:
            return ["An answer cannot be null."]
        found = self.problems_with(answer, self.schema)
        if (
            self.fields
            and isinstance(answer, dict)
            and "additionalProperties" not in self.resolved(self.schema)
        ):
            known = ", ".join(self.fields)
            found += [
                f"There is no field {name!r}; use {known}." for name in answer if name not in self.fields
            ]
        return found

    def problems_with(self, value: Any, part: dict[str, Any]) -> list[str]:
        """What keeps a value from fitting one part of the schema."""
        try:
            Draft202012Validator.check_schema(self.schema)
            # With an empty registry, an address in a schema is never fetched.
            whole = Draft202012Validator(
                self.schema, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER
            )
            return list(_sentences(whole.evolve(schema=part).iter_errors(value)))
        except (SchemaError, Unresolvable, RecursionError):
            raise UsageError(
                f"The schema of question {self.id} cannot be read here; answer it with `Engine.answer`."
            ) from None


def _sentences(errors: Any) -> Iterator[str]:
    for error in errors:
        # For an optional field, that the value is not null helps nobody.
        causes = [each for each in error.context if each.validator_value != "null"]
        place = ".".join(map(str, error.absolute_path))
        said = (
            "; or ".join(_sentences(causes)) if causes else f"{place}: " * bool(place) + f"{error.message}."
        )
        yield said


def read_questions(transcript: Transcript) -> list[RecordedQuestion]:
    """What each conversation asked when it last ended as waiting, answered since or not."""
    if not transcript.format:
        return []
    events = transcript.events("conversation = '' AND kind = ?", Kind.QUESTIONS)
    latest = {(event.stage, event.key): event for event in events}
    asked = (RecordedQuestion(event, **each) for event in latest.values() for each in event.read())
    return list({question.key: question for question in asked}.values())


def answer_to(transcript: Transcript, question: RecordedQuestion) -> Any:
    """The answer that stands, or None."""
    scope = "conversation = ''" if question.shared else "conversation = ?2"
    values = [question.key] if question.shared else [question.key, question.scope]
    answers = [event.read()["reply"] for event in transcript.events(f"{scope} AND key = ?1", *values)]
    if not answers or (question.rejected and question.rejected["answer"] == answers[-1]):
        return None
    return answers[-1]


def waiting_questions(transcript: Transcript) -> list[RecordedQuestion]:
    return [each for each in read_questions(transcript) if answer_to(transcript, each) is None]


async def record_answer(writer: TranscriptWriter, question: RecordedQuestion, answer: Any, by: str) -> None:
    """Commit an answer, or raise `UsageError` if it does not fit."""
    if question.rejected and question.rejected["answer"] == answer:
        raise UsageError(f"The program turned this answer down. {question.rejected['problem']}")
    if problems := question.problems(answer):
        raise UsageError(" ".join(problems))
    body = {"agent": question.agent, "status": "done", "type": question.type, "reply": answer, "by": by}
    asked = question.asked_in
    writer.append(
        asked.run, asked.stage, question.scope, asked.attempt, Kind.ANSWER, question.key, encode(body)
    )
    await writer.commit()
