"""The files that an annotation leaves in its folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, joined_columns, replacing, write_table
from evenhand.workflows import folders
from evenhand.workflows.annotation.ledger import Ledger
from evenhand.workflows.annotation.results import TextScore
from evenhand.workflows.annotation.summary import Summary
from evenhand.workflows.scoring import write_judgements

SCORES, JUDGEMENTS, REPORT = OUTPUTS = folders.OUTPUTS["annotate"]


class _Stamp(BaseModel):
    """As much of an earlier `report.json` as is needed here, so that any release's will do."""

    run: str = Field(pattern=r"^[0-9a-f]+$")
    conversations: dict[str, int] = {}
    stopped: str | None = None


def check_folder(folder: Path, source: object) -> None:
    """Refuse a folder in which the outputs would replace files that are not an earlier run's."""
    ours = _last_stamp(folder) is not None
    for path in (folder / name for name in OUTPUTS):
        if path.exists() and (not ours or (isinstance(source, str | os.PathLike) and path.samefile(source))):
            raise UsageError(f"This run would replace {path}; move it away, or choose another folder.")


def make_way(folder: Path, summary: Summary) -> bool:
    """Set another run's outputs aside. False if this run was stopped before it caught up with its own."""
    before = _last_stamp(folder)
    if before and before.run != summary.run:
        folders.set_aside(folder, before.run, OUTPUTS + folders.OUTPUTS["review"])
        return True
    return not (before and summary.stopped and _is_further_along(before, summary))


def write_outputs(
    folder: Path, corpus: Corpus, scores: Sequence[TextScore], ledger: Ledger, summary: Summary
) -> None:
    # The report goes first, since it tells the next run whose files these are.
    with replacing(folder / REPORT) as stream:
        stream.write(summary.model_dump_json(indent=2) + "\n")
    write_scores(folder / SCORES, corpus, scores)
    write_judgements(folder / JUDGEMENTS, corpus.ids, ledger.counted(), ledger.referees)


def write_scores(path: Path, corpus: Corpus, scores: Sequence[TextScore]) -> None:
    rows = ([*row, *score[1:]] for row, score in zip(corpus.table.rows, scores, strict=True))
    write_table(path, joined_columns(corpus.table.columns, TextScore._fields[1:]), rows)


def _is_further_along(before: _Stamp, now: Summary) -> bool:
    scored, scored_now = before.conversations.get("scored", 0), now.conversations.get("scored", 0)
    return scored > scored_now or (scored == scored_now and before.stopped is None)


def _last_stamp(folder: Path) -> _Stamp | None:
    with suppress(OSError, ValidationError):
        return _Stamp.model_validate_json((folder / REPORT).read_bytes())
    return None
