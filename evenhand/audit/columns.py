"""One column of any workflow's results, read from the record: a flag, a number or a category."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evenhand.audit.findings import Basis
from evenhand.audit.replay import LAYOUTS
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table, read_table
from evenhand.corpus.table import folded, listed
from evenhand.runs.layouts import row_layout
from evenhand.runs.outputs import file_digest
from evenhand.runs.recorded import RunRecord
from evenhand.transcript import Transcript
from evenhand.transcript.records import Conclusion, RecordedRun

MAX_CLASSES = 20
FLAGS = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
_MAX_CLASS_WORDS = 3


@dataclass(frozen=True)
class Column:
    """What a run gave each of its texts, under one name."""

    name: str
    kind: Literal["flag", "number", "category", "text"]
    cells: list[str]
    """For each distinct text, its value in one spelling, or empty."""
    run: RecordedRun
    corpus: Corpus
    basis: Basis
    complete: bool

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.cells) - {""}, key=folded)


def read_column(transcript: Transcript, name: str | None) -> Column:
    """The column with this name, from the latest workflow that has it. With no name, the only candidate."""
    workflows = filter(str.isidentifier, {run.workflow or "" for run in transcript.runs()})
    ended = [(each, conclusion) for each in workflows if (conclusion := transcript.conclusion(each))]
    usable: list[Column] = []
    for workflow, conclusion in sorted(ended, key=lambda pair: -pair[1].seq):
        for column in _columns(transcript, workflow, conclusion):
            if name is not None and folded(column.name) == folded(name):
                return _checked(column)
            if column.kind != "text" and column.classes and column.name != "status":
                usable.append(column)
    candidates = [column for column in usable if not _may_be_prose(column)] or usable
    if name is None and len(candidates) == 1:
        return candidates[0]
    folder = transcript.path.parent
    if not candidates:
        raise UsageError(
            f"The transcript in {folder} records no scores, and no flag, number or category for each text; "
            "give the folder of a workflow that has written its results, or run it again."
        )
    problem = "has several columns of results" if name is None else f"has no column of results {name!r}"
    choices = ", ".join(f"{listed([column.name])} (a {column.kind})" for column in candidates)
    raise UsageError(f"The run in {folder} {problem}; give --column one of {choices}.")


def _checked(column: Column) -> Column:
    if not column.classes:
        raise UsageError(f"The column {column.name!r} is empty; finish the run, or give --column another.")
    if column.kind == "text":
        raise UsageError(
            f"The column {column.name!r} has over {MAX_CLASSES} different values that are not all numbers; "
            "give --column a flag, a number or a category."
        )
    return column


def _may_be_prose(column: Column) -> bool:
    """Whether it reads like reasons, of which a short run has few enough to pass for classes."""
    return column.kind == "category" and any(len(name.split()) > _MAX_CLASS_WORDS for name in column.classes)


def _columns(transcript: Transcript, workflow: str, conclusion: Conclusion) -> Iterator[Column]:
    record, outputs = RunRecord.read(transcript, conclusion.run), transcript.outputs(workflow)
    if record is None:
        return
    corpus, basis = record.corpus, Basis(run=conclusion.run, digest=conclusion.digest, workflow=workflow)
    for table in _tables(transcript, workflow, conclusion):
        if (items := _items(table, corpus)) is None:
            continue
        inputs = {_as_written(table, corpus, name) for name in corpus.table.columns}
        for place, name in enumerate(table.columns):
            if name not in inputs:
                by_item = {item: row[place] for item, row in zip(items, table.rows, strict=True)}
                cells = _in_one_spelling([by_item.get(item, "") for item in range(len(corpus.texts))])
                yield Column(
                    name, _kind(cells), cells, record.run, corpus, basis, not outputs or outputs.complete
                )


def _tables(transcript: Transcript, workflow: str, conclusion: Conclusion) -> list[Table]:
    """A workflow's tables: its files if they are still as it wrote them, and otherwise rebuilt."""
    folder, outputs = transcript.path.parent, transcript.outputs(workflow)
    digests = {folder / name: sha for name, sha in (outputs.files if outputs else {}).items()}
    paths = [path for path in digests if path.suffix == ".csv"]
    if outputs and all(path.is_file() and file_digest(path) == digests[path] for path in paths):
        return list(_readable(paths))
    if outputs and outputs.own_layout and workflow not in LAYOUTS:
        raise UsageError(
            f"The files of {workflow!r} in {folder} were changed, and only its code can rebuild them; "
            "run it again, or import it first."
        )
    with tempfile.TemporaryDirectory() as scratch:
        LAYOUTS.get(workflow, row_layout(workflow)).rebuild(transcript, conclusion, Path(scratch))
        return list(_readable(sorted(Path(scratch).glob("*.csv"))))


def _readable(paths: list[Path]) -> Iterator[Table]:
    for path in paths:
        try:
            yield read_table(path)
        except UsageError:  # A table may have no rows, as when nothing was dropped.
            continue


def _as_written(table: Table, corpus: Corpus, name: str) -> str:
    """The name of an input's column in a table of results, which renames it if a result has its name."""
    renamed = f"{name.strip()}_input"
    return renamed if table.has(renamed) and not corpus.table.has(renamed) else name


def _items(table: Table, corpus: Corpus) -> list[int | None] | None:
    """The text of each of a table's rows. None unless it has one result for each."""
    name = _as_written(table, corpus, corpus.text_column)
    if not table.has(name):
        return None
    ours = zip(corpus.table.column(corpus.text_column), corpus.items, strict=True)
    rows = [(text.strip(), item) for text, item in ours if item is not None]
    texts = [text.strip() for text in table.column(name)]
    if list(filter(None, texts)) == [text for text, _ in rows]:  # One text may be judged in several contexts.
        in_order = (item for _, item in rows)
        return [next(in_order) if text else None for text in texts]
    places, given = dict(rows), list(filter(None, texts))
    is_one_each = len(set(given)) == len(given) and set(given) <= places.keys()
    return list(map(places.get, texts)) if is_one_each and not corpus.beside else None


def _in_one_spelling(cells: list[str]) -> list[str]:
    # Unlike a group, a class may well be called "none" or "n/a".
    spellings: dict[str, str] = {}
    return [spellings.setdefault(folded(cell), cell.strip()) for cell in cells]


def _kind(cells: list[str]) -> Literal["flag", "number", "category", "text"]:
    values = set(cells) - {""}
    if all(folded(value) in FLAGS for value in values):
        return "flag"
    try:
        if not any(math.isinf(float(value)) for value in values):
            return "number"
    except ValueError:
        pass
    return "category" if len(values) <= MAX_CLASSES else "text"
