"""People's votes on tuples. They have their own file, so that the transcript's digest does not change."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.text import printable
from evenhand.corpus import write_csv
from evenhand.runs.outputs import writing_report
from evenhand.runs.recorded import RunRecord
from evenhand.scaling import Judgements
from evenhand.transcript import Transcript
from evenhand.transcript.records import RecordedRun
from evenhand.workflows.annotation.outputs import REVIEWED_SCORES, score_rows, score_table
from evenhand.workflows.annotation.scorer import Scores
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import score_columns

FILE_NAME = "reviews.sqlite"

_FORMAT = 1
_LONGEST_NAME = 80
_VOTES = "SELECT reviewer, conversation, texts, most, least FROM votes WHERE bias = ?"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS votes (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, reviewer TEXT NOT NULL, run TEXT NOT NULL, bias TEXT NOT NULL,
    conversation TEXT NOT NULL, texts TEXT NOT NULL, most INTEGER NOT NULL, least INTEGER NOT NULL
);
CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON votes BEGIN SELECT raise(ABORT, 'append only'); END;
CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON votes BEGIN SELECT raise(ABORT, 'append only'); END;
PRAGMA user_version = {_FORMAT};
COMMIT;
"""


class Review(NamedTuple):
    """A person's vote on one tuple."""

    reviewer: str
    conversation: str
    texts: Sequence[str]
    most: int
    """A place in `texts`, as is `least`."""
    least: int


def check_name(name: str) -> None:
    if not name.strip() or len(name) > _LONGEST_NAME or printable(name) != name:
        raise UsageError(
            f"Give your name, in up to {_LONGEST_NAME} characters, so that the vote can be kept under it."
        )


def add_review(folder: Path, study: Study, review: Review) -> None:
    """Store a vote, unless it is that person's latest on the tuple already, as after a double click."""
    check_name(name := review.reviewer)
    places, bias = range(len(review.texts)), study.run.settings["bias"]
    if review.most not in places or review.least not in places or review.most == review.least:
        raise UsageError("Pick one text as the most, and another as the least.")
    vote = review.conversation, json.dumps(review.texts), review.most, review.least
    with _open(folder) as db, db:
        db.executescript(_SCHEMA)
        db.execute("BEGIN IMMEDIATE")
        rows = db.execute(f"{_VOTES} AND conversation = ? ORDER BY id", [bias, review.conversation])
        if [row[1:] for row in rows if name_key(row[0]) == name_key(name)][-1:] != [vote]:
            whose = time.time(), name, study.run.id, bias
            db.execute("INSERT INTO votes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (*whose, *vote))


def last_vote(folder: Path) -> int:
    """A number that rises with each vote. It is 0 until the first."""
    return next(iter(_query(folder, "SELECT id FROM votes ORDER BY id DESC LIMIT 1")), (0,))[0]


def read_reviews(folder: Path, run: RecordedRun) -> list[Review]:
    """Each person's latest vote on each tuple, from any run that looked for the same bias."""
    if "bias" not in run.settings:  # Another workflow's run, which has no tuples to vote on.
        return []
    rows = _query(folder, f"{_VOTES} ORDER BY id", run.settings["bias"])
    spellings: dict[str, str] = {}
    latest = {}
    for typed, talk, texts, *picks in rows:
        name = spellings.setdefault(name_key(typed), typed)
        latest[name, talk] = Review(name, talk, json.loads(texts), *picks)
    return list(latest.values())


def name_key(name: str) -> str:
    """What the ways of typing one person's name have in common."""
    return " ".join(name.casefold().split())


class Reviewed(NamedTuple):
    """Each text's score and error, with each person counted as one more referee."""

    reviews: list[Review]
    measured: Scores


def counted_reviews(folder: Path, study: Study) -> list[Review]:
    """The votes that count in a run: those whose texts it has, whichever run they were cast on."""
    reviews = read_reviews(folder, study.run)
    if not reviews or (study.scorer.is_direct and not study.scorer.is_model):  # It only averages ratings.
        return []
    texts, size = set(study.corpus.texts), study.pool.tuple_size
    return [each for each in reviews if len(texts.intersection(each.texts)) == len(each.texts) == size]


def score_with_reviews(folder: Path, study: Study) -> Reviewed | None:
    """None if nobody has voted on the study's texts."""
    if not (reviews := counted_reviews(folder, study)):
        return None
    items = {text: item for item, text in enumerate(study.corpus.texts)}
    names = dict.fromkeys(review.reviewer for review in reviews)
    people = {name: number for number, name in enumerate(names, len(study.pool.referees))}
    tuples = np.array([[items[text] for text in review.texts] for review in reviews], np.int64)
    most, least, voters = np.array([(r.most, r.least, people[r.reviewer]) for r in reviews], np.int64).T
    rows = np.arange(len(reviews))
    votes = Judgements(len(items), tuples, tuples[rows, most], tuples[rows, least], voters)
    return Reviewed(reviews, study.scorer.measure(study.pool, votes))


def update_reviewed_scores(folder: Path, only: str | None = None) -> None:
    """Write the reviewed scores of each run that has published scores, or of the one whose id is `only`.

    A run calls this when it ends, and a viewer after a vote. Neither writes figures that went out of date
    while it worked them out, since whoever outdated them writes newer ones.
    """
    if not (vote := last_vote(folder)):
        return
    with Transcript(folder) as transcript:
        for run in reversed(transcript.runs()):
            if only not in (None, run.id) or not (conclusion := transcript.conclusion("annotate", run.id)):
                continue
            record = RunRecord.read(transcript, run.id) if read_reviews(folder, run) else None
            study = Study.of(record, conclusion.sources) if record else None
            if study and (reviewed := score_with_reviews(folder, study)):
                with _open(folder) as db, db:
                    db.execute("BEGIN IMMEDIATE")  # The lock under which the two take turns.
                    if (last_vote(folder), transcript.conclusion("annotate", run.id)) == (vote, conclusion):
                        write_reviewed_scores(transcript, study, reviewed)


def write_reviewed_scores(transcript: Transcript, study: Study, reviewed: Reviewed) -> None:
    """Write them, with the same cut, beside the run's own `scores.csv`, which may be in `earlier/`."""
    folder, published = transcript.path.parent, transcript.conclusion("annotate")
    if published and published.run != study.run.id:
        folder = folder / "earlier" / study.run.id
    rows = score_rows(study, reviewed.measured, study.cut)
    if study.run.id.isalnum():
        with suppress(OSError):  # Writing then says what is wrong.
            folder.mkdir(parents=True, exist_ok=True)
        with writing_report(folder / REVIEWED_SCORES, transcript.path.parent) as stream:
            write_csv(
                stream, *score_table(study.corpus, rows, score_columns(None), {}, study.scorer.attribute)
            )


def _query(folder: Path, sql: str, *values: object) -> list[Any]:
    if not (folder / FILE_NAME).exists():
        return []
    with _open(folder) as db:
        is_set_up = db.execute("PRAGMA user_version").fetchone()[0]
        return db.execute(sql, values).fetchall() if is_set_up else []


@contextmanager
def _open(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise UsageError(f"{path} was written by a newer Evenhand; upgrade to open it.")
            yield db
    except sqlite3.Error as error:
        raise UsageError(
            f"Cannot use {path} ({error}); copy the run to a folder that you can write to."
        ) from error
