"""People's votes on tuples. They have their own file, so that the transcript's digest does not change."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.text import printable
from evenhand.corpus import write_csv
from evenhand.runs.outputs import writing_report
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


def add_review(folder: Path, study: Study, review: Review) -> None:
    name, places = review.reviewer, range(len(review.texts))
    if not name.strip() or len(name) > _LONGEST_NAME or printable(name) != name:
        raise UsageError(
            f"Give your name, in up to {_LONGEST_NAME} characters, so that the vote can be kept under it."
        )
    if review.most not in places or review.least not in places or review.most == review.least:
        raise UsageError("Pick one text as the most, and another as the least.")
    with _open(folder) as db:
        db.executescript(_SCHEMA)
        whose = time.time(), name, study.run.id, study.run.settings["bias"]
        vote = review.conversation, json.dumps(review.texts), review.most, review.least
        db.execute("INSERT INTO votes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (*whose, *vote))


def read_reviews(folder: Path, run: RecordedRun) -> list[Review]:
    """Each person's latest vote on each tuple, from any run that looked for the same bias."""
    if not (folder / FILE_NAME).exists():
        return []
    with _open(folder) as db:
        sql = "SELECT reviewer, conversation, texts, most, least FROM votes WHERE bias = ? ORDER BY id"
        is_set_up = db.execute("PRAGMA user_version").fetchone()[0]
        rows = db.execute(sql, [run.settings["bias"]]).fetchall() if is_set_up else []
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


def score_with_reviews(folder: Path, study: Study) -> Reviewed | None:
    """None if nobody has voted on the study's texts."""
    items = {text: item for item, text in enumerate(study.corpus.texts)}
    size = study.pool.tuple_size
    reviews = [
        r for r in read_reviews(folder, study.run) if len(items.keys() & r.texts) == len(r.texts) == size
    ]
    if not reviews:
        return None
    names = dict.fromkeys(review.reviewer for review in reviews)
    people = {name: number for number, name in enumerate(names, len(study.pool.referees))}
    tuples = np.array([[items[text] for text in review.texts] for review in reviews], np.int64)
    most, least, voters = np.array([(r.most, r.least, people[r.reviewer]) for r in reviews], np.int64).T
    rows = np.arange(len(reviews))
    votes = Judgements(len(items), tuples, tuples[rows, most], tuples[rows, least], voters)
    return Reviewed(reviews, study.scorer.measure(study.pool, votes))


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
