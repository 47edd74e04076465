"""A run's input in the transcript, from which its outputs can be rebuilt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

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


class _Piece(NamedTuple):
    """Consecutive rows of those that one note holds in full."""

    note: int | None
    """The note's `seq`, or None for the note that lists the piece."""
    first: int
    length: int


async def note_input_rows(engine: Engine, rows: Sequence[object]) -> None:
    """Record the input's rows. Those that the folder has already are recorded as pieces of earlier notes."""
    # The run's id covers its rows, so a part that it has noted cannot have changed.
    noted = {note["start"] for note in engine.transcript.notes(engine.run_id, "rows") if _holds_rows(note)}
    starts = [start for start in range(0, len(rows), _ROWS_PER_NOTE) if start not in noted]
    places = _stored_rows(engine.transcript, engine.run_id) if starts else {}
    for start in starts:
        part = rows[start : start + _ROWS_PER_NOTE]
        await engine.note(
            "rows", {"start": start, **(_difference(part, places) if places else {"rows": part})}
        )


def read_rows(transcript: Transcript, run: str, kind: str) -> list[Any]:
    """The list that a run recorded with `note_rows` or `note_input_rows`."""

    @cache
    def stored_in(seq: int) -> Any:
        [event] = transcript.events("seq = ?", seq)
        return event.read()[kind]

    notes = {note["start"]: note for note in transcript.notes(run, kind)}
    rows: list[Any] = []
    for _, note in sorted(notes.items()):
        for seq, first, length in note.get("pieces", [(None, 0, len(note[kind]))]):
            rows += (note[kind] if seq is None else stored_in(seq))[first : first + length]
    return rows


def _holds_rows(note: Any) -> bool:
    """A user's own note may be named "rows" too."""
    return isinstance(note, dict) and "start" in note and isinstance(note.get("rows"), list)


def _stored_rows(transcript: Transcript, run: str) -> dict[str, tuple[int, int]]:
    """Each input row that other runs hold in full, as JSON, with its note's `seq` and its place there."""
    places: dict[str, tuple[int, int]] = {}
    for event in transcript.events("conversation = '' AND kind = 'rows' AND run != ?", run):
        note = event.read()
        for place, row in enumerate(note["rows"] if _holds_rows(note) else ()):
            places.setdefault(encode(row), (event.seq, place))
    return places


def _difference(rows: Sequence[object], places: dict[str, tuple[int, int]]) -> dict[str, Any]:
    """The rows that are stored nowhere yet and, if there are others, the pieces that make up the whole."""
    new: list[object] = []
    pieces: list[_Piece] = []
    for row in rows:
        note, place = places.get(encode(row), (None, len(new)))
        if note is None:
            new.append(row)
        last = pieces[-1] if pieces else None
        if last and (last.note, last.first + last.length) == (note, place):
            pieces[-1] = last._replace(length=last.length + 1)
        else:
            pieces.append(_Piece(note, place, 1))
    return {"rows": new} if len(new) == len(rows) else {"rows": new, "pieces": pieces}
