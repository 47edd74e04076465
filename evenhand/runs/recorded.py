"""A run's input in the transcript, from which its outputs can be rebuilt."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from evenhand.core.encoding import digest, encode
from evenhand.corpus import Corpus, Table
from evenhand.protocols.engine import Engine
from evenhand.transcript import FILE_NAME, Transcript
from evenhand.transcript.records import RecordedRun

_ROWS_PER_NOTE = 1000


@dataclass(frozen=True)
class RunRecord:
    """One run of a workflow, as the transcript has it."""

    transcript: Transcript
    run: RecordedRun
    corpus: Corpus

    @classmethod
    def read(cls, transcript: Transcript, run_id: str) -> Self | None:
        """None until the run has recorded its input."""
        [run] = (run for run in transcript.runs() if run.id == run_id)
        if not (columns := transcript.notes(run.id, "columns")):
            return None
        table = Table(columns[0], read_rows(transcript, run.id, "rows"), "the recorded input")
        settings = run.settings
        beside = map(settings.get, ("context_column", "within")) if run.workflow == "annotate" else ()
        return cls(transcript, run, Corpus.of(table, settings["text_column"], settings["id_column"], beside))


def recorded_runs(folder: Path) -> list[RecordedRun]:
    """The runs that a folder holds, which need not exist yet."""
    if not (folder / FILE_NAME).is_file():
        return []
    with Transcript(folder) as transcript:
        return transcript.runs() if transcript.format else []


def corpus_settings(corpus: Corpus) -> dict[str, Any]:
    return {
        "corpus": digest(encode([corpus.table.columns, corpus.table.rows, corpus.ids])),
        "texts": len(corpus.texts),
        "text_column": corpus.text_column,
        "id_column": corpus.id_column,
    }


async def note_rows(
    engine: Engine, kind: str, rows: Sequence[object] | NDArray[Any], *, first: int = 0, stage: str = ""
) -> None:
    """Record a long list, in notes of a modest size."""
    for start in range(0, len(rows), _ROWS_PER_NOTE):
        part = rows[start : start + _ROWS_PER_NOTE]
        await engine.note(kind, {"start": first + start, kind: part}, stage=stage)


def read_rows(transcript: Transcript, run: str, kind: str) -> list[Any]:
    parts = {note["start"]: note[kind] for note in transcript.notes(run, kind)}
    return [row for start in sorted(parts) for row in parts[start]]
