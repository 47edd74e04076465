"""Putting a run's input on the record, so that its outputs can be rebuilt from the transcript alone."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from evenhand.core.encoding import digest, encode
from evenhand.corpus import Corpus
from evenhand.protocols.engine import Engine

_ROWS_PER_NOTE = 1000


def corpus_settings(corpus: Corpus) -> dict[str, Any]:
    return {
        "corpus": digest(encode([corpus.table.columns, corpus.table.rows, corpus.ids])),
        "texts": len(corpus.texts),
        "text_column": corpus.text_column,
        "id_column": corpus.id_column,
    }


async def note_corpus(engine: Engine, corpus: Corpus) -> None:
    await engine.note("columns", corpus.table.columns)
    await note_rows(engine, "rows", corpus.table.rows)


async def note_rows(
    engine: Engine, kind: str, rows: Sequence[object] | NDArray[Any], *, first: int = 0, stage: str = ""
) -> None:
    for start in range(0, len(rows), _ROWS_PER_NOTE):
        await engine.note(
            kind, {"start": first + start, kind: rows[start : start + _ROWS_PER_NOTE]}, stage=stage
        )
