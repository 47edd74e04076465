"""Label Studio's exports, as tables with a row for each annotation, and the settings that fit our tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from xml.sax.saxutils import quoteattr

from evenhand.corpus.columns import unused_name
from evenhand.corpus.records import table_of_records
from evenhand.corpus.table import Table, folded

ANNOTATOR = "annotator"
OWN_COLUMNS = frozenset(
    {"id", ANNOTATOR, "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "was_cancelled"}
)
"""The columns of its CSV and JSON-MIN exports that hold neither a task's data nor an answer."""
_MAX_CHOICES = 12


def is_export(document: Any) -> bool:
    """Whether a JSON document is a list of its tasks."""
    return (
        isinstance(document, list)
        and all(isinstance(task, dict) and isinstance(task.get("data"), dict) for task in document)
        and any(isinstance(task.get("annotations"), list) for task in document)
    )


def has_annotation_rows(table: Table) -> bool:
    """Whether a table is one of its exports, in any format."""
    return table.has(ANNOTATOR) and (bool(table.answers) or table.has("annotation_id"))


def table_of_tasks(tasks: list[dict[str, Any]], name: str) -> Table:
    """A row for each annotator of each task, and one for a task that has none.

    Predictions, drafts and skipped annotations are left out.
    """
    taken = {folded(key) for task in tasks for key in task["data"]} | {ANNOTATOR}
    columns: dict[str, str] = {}
    records = []
    for task in tasks:
        latest: dict[str, dict[str, Any]] = {}
        for annotation in _objects(task.get("annotations")):
            if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                latest[_annotator(annotation) or str(-len(latest))] = annotation
        for annotation in latest.values() or [{}]:
            record = task["data"] | {ANNOTATOR: _annotator(annotation)}
            for question, answer in _answers(annotation):
                if question not in columns:
                    columns[question] = unused_name(question, taken)
                    taken.add(folded(columns[question]))
                record[columns[question]] = answer
            records.append(record)
    answers = tuple(columns.values()) or (unused_name("label", taken),)
    return replace(table_of_records((dict.fromkeys(answers) | r for r in records), name), answers=answers)


def cancelled_rows(table: Table) -> set[int]:
    """The rows of a flat export whose annotator skipped the task."""
    if not (has_annotation_rows(table) and table.has("was_cancelled")):
        return set()
    return {row for row, cell in enumerate(table.column("was_cancelled")) if folded(cell) in ("true", "1")}


def is_answer(table: Table, column: str) -> bool:
    """Whether a flat export's column holds ratings, or a few choices on which a task's annotators differ."""
    cells = table.column(column)
    if any(cell.replace(" ", "").startswith(('[{"rating"', '[{"number"')) for cell in cells):
        return True
    tasks = table.column("id") if table.has("id") else range(len(cells))
    given = {(task, cell) for task, cell in zip(tasks, cells, strict=True) if cell}
    return len(set(cells)) <= _MAX_CHOICES and len(given) > len({task for task, _ in given})


def labelling_config(beside: Sequence[str] = ()) -> str:
    """A labelling interface for tasks with a `text`, and any other fields to show."""
    shown = "".join(f"<Text name={quoteattr(n)} value={quoteattr('$' + n)}/>" for n in (*beside, "text"))
    choices = '<Choices name="label" toName="text"><Choice value="yes"/><Choice value="no"/></Choices>'
    return f"<View>{shown}{choices}</View>"


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _annotator(annotation: dict[str, Any]) -> str:
    who = annotation.get("completed_by")
    who = who.get("id", who.get("email")) if isinstance(who, dict) else who
    return "" if who is None else str(who)


def _answers(annotation: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each question's choice or number. Notes, and answers about a part of the text, are not labels."""
    for result in _objects(annotation.get("result")):
        kind, value = result.get("type"), result.get("value")
        if kind not in ("choices", "rating", "number") or not isinstance(value, dict) or "start" in value:
            continue
        answer = value.get(kind)
        if isinstance(answer, list):
            # Several choices stay an object, as in the flat exports, so that they are not taken for votes.
            answer = {kind: answer} if len(answer) > 1 else next(iter(answer), None)
        yield str(result.get("from_name", "label")), answer
