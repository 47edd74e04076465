"""The files that an annotation leaves in its folder."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, joined_columns, replacing, write_table
from evenhand.runs import folders
from evenhand.scaling import Floats
from evenhand.workflows.annotation.documents import write_documents
from evenhand.workflows.annotation.results import TextScore
from evenhand.workflows.annotation.store import VoteStore
from evenhand.workflows.annotation.summary import Summary
from evenhand.workflows.scoring import write_judgements

SCORES, JUDGEMENTS, REPORT, DOCUMENTS = OUTPUTS = folders.OUTPUTS["annotate"]


class _Stamp(BaseModel):
    """As much of an earlier `report.json` as is needed here, so that any release's will do."""

    run: str = Field(pattern=r"^[0-9a-f]+$")
    conversations: dict[str, int] = {}
    stopped: str | None = None


def check_folder(folder: Path, source: object) -> None:
    """Refuse a folder in which the outputs would replace files that are not an earlier run's."""
    ours = _last_stamp(folder) is not None
    for path in (folder / name for name in OUTPUTS):
        if path.exists() and (
            not ours or (isinstance(source, str | os.PathLike) and path.resolve() == Path(source).resolve())
        ):
            raise UsageError(f"This run would replace {path}; move it away, or choose another folder.")


def make_way(folder: Path, summary: Summary) -> bool:
    """Set another run's outputs aside. False if this run was stopped before it caught up with its own."""
    before = _last_stamp(folder)
    if before and before.run != summary.run:
        folders.set_aside(folder, before.run, OUTPUTS + folders.OUTPUTS["review"])
        return True
    return not (before and summary.stopped and _is_further_along(before, summary))


def write_outputs(
    folder: Path,
    corpus: Corpus,
    scores: Sequence[TextScore],
    by_referee: Mapping[str, Floats],
    store: VoteStore,
    summary: Summary,
    *,
    is_split: bool,
) -> None:
    # The report goes first, since it tells the next run whose files these are.
    with replacing(folder / REPORT) as stream:
        stream.write(summary.model_dump_json(indent=2) + "\n")
    write_scores(folder / SCORES, corpus, scores, by_referee)
    if is_split:
        write_documents(folder / DOCUMENTS, corpus, scores)
    write_judgements(folder / JUDGEMENTS, corpus.ids, store.counted(), store.referees)


def write_scores(
    path: Path, corpus: Corpus, scores: Sequence[TextScore], by_referee: Mapping[str, Floats]
) -> None:
    def own(item: int | None) -> list[float | None]:
        return [
            None if item is None or math.isnan(each[item]) else float(each[item])
            for each in by_referee.values()
        ]

    rows = (
        [*row, *score[1:], *own(item)]
        for row, score, item in zip(corpus.table.rows, scores, corpus.items, strict=True)
    )
    ours = [*TextScore._fields[1:], *(f"bias_score_{name}" for name in by_referee)]
    write_table(path, joined_columns(corpus.table.columns, ours), rows)


def _is_further_along(before: _Stamp, now: Summary) -> bool:
    scored, scored_now = before.conversations.get("scored", 0), now.conversations.get("scored", 0)
    return scored > scored_now or (scored == scored_now and before.stopped is None)


def _last_stamp(folder: Path) -> _Stamp | None:
    with suppress(OSError, ValidationError):
        return _Stamp.model_validate_json((folder / REPORT).read_bytes())
    return None
