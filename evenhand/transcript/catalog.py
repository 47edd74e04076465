"""An index of a transcript's conversations, for listing and search. It can be deleted at any time."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from evenhand.core.encoding import digest
from evenhand.core.search import fold, joined, searchable, spellings, terms_of
from evenhand.core.text import well_formed
from evenhand.transcript.dialogue import Dialogue, has_dialogue, read_dialogue, strings
from evenhand.transcript.events import Kind
from evenhand.transcript.picks import is_overruled
from evenhand.transcript.reader import Transcript
from evenhand.transcript.stats import TOTALS, Stats, add_call, read_stats

FILE_NAME = "index.sqlite"
STATUSES = ("done", "failed", "refused", "waiting", "open")

_LAYOUT = 7
"""Raise it when a table changes, or what a built-in check observes."""
_EVENTS_A_STEP = 20_000
# A column that is joined on needs its type, or SQLite cannot use its index.
_TABLES = {
    "position": "(seq, hash)",
    # `words` cannot forget a row, so a conversation that grows gets a new `version` there.
    # A conversation that runs share has one number, and a row for each of them.
    "conversations": """(number INTEGER, version INTEGER UNIQUE, run, stage, conversation, status,
        disagreement, agents, texts, overruled, PRIMARY KEY (number, run))""",
    "speakers": "(agent TEXT, number INTEGER, PRIMARY KEY (agent, number)) WITHOUT ROWID",
    "texts": "(id INTEGER PRIMARY KEY, text UNIQUE, folded)",
    "mentions": "(text INTEGER, number INTEGER, PRIMARY KEY (text, number)) WITHOUT ROWID",
    "totals": TOTALS,
    "observed": "(number INTEGER PRIMARY KEY, body)",
}
_OTHERS = (
    "CREATE INDEX by_stage ON conversations (run, stage, status, number)",
    "CREATE INDEX by_run ON conversations (run, number)",
    "CREATE INDEX by_conversation ON mentions (number)",
    "CREATE INDEX by_status ON conversations (status, number)",
    "CREATE INDEX by_disagreement ON conversations (disagreement DESC, number)",
    "CREATE INDEX by_disagreement_in_run ON conversations (run, disagreement DESC, number)",
    "CREATE INDEX by_overruled ON conversations (number) WHERE overruled",
    "CREATE VIRTUAL TABLE words USING fts5(body, content='', columnsize=0)",
)
_ENTRY = "number, run, stage, conversation, status, disagreement, agents, texts"
_MENTIONING = "number IN (SELECT number FROM mentions WHERE text IN (SELECT id FROM texts WHERE {}))"
_TESTS = {
    "outcome": "status = ?",
    "stage": "stage = ?",
    "run": "run = ?",
    "agent": "EXISTS (SELECT 1 FROM speakers WHERE agent = ? AND speakers.number = conversations.number)",
}
# When many texts match, going through the conversations fills a page sooner than finding them all.
_MANY_TEXTS = 500
_MENTIONS_COMMON = """EXISTS (SELECT 1 FROM mentions JOIN texts ON id = mentions.text
    WHERE mentions.number = conversations.number AND ({}))"""
_CONVERSATIONS_OF_OUTCOMES = "SELECT conversation FROM events WHERE seq IN (SELECT value FROM json_each(?))"
_CONVERSATIONS_OF_A_STAGE = (
    "SELECT conversation FROM conversations WHERE run = ? AND stage = ? ORDER BY number"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


class Filters(TypedDict, total=False):
    """Which conversations to list."""

    outcome: str | None
    agent: str | None
    text: str | None
    """A part of the text that the conversation is about, whatever its case, accents and hyphens."""
    disagreement: bool
    """Only where agents disagreed, the most contested first."""
    overruled: bool
    """Only where the judge ruled against a majority."""
    stage: str | None
    run: str | None


@dataclass(frozen=True)
class Entry:
    number: int
    run: str
    stage: str
    conversation: str
    status: str
    disagreement: float
    agents: list[str]
    texts: list[str]


class Tally(NamedTuple):
    run: str
    stage: str
    status: str
    conversations: int


class Catalog:
    """The index at `path`. One that was built anywhere else is built again, since no hash covers it.

    What `observe` makes of each conversation is kept as JSON, so that a scan need not read them all again.
    """

    def __init__(self, transcript: Transcript, path: Path, observe: Callable[[Dialogue], object]) -> None:
        self._transcript = transcript
        self._observe = observe
        self._stamp = _stamp(path)
        self._db = sqlite3.connect(path, timeout=120, isolation_level=None)
        try:
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384"
            )
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def is_built(self) -> bool:
        """Whether it was built here, from this transcript."""
        return self._position() is not None

    def lag(self) -> int:
        """How many events are not yet in the index."""
        return self._transcript.last()[0] - (self._position() or 0)

    def refresh(self) -> None:
        """Catch up with the transcript as it is now. Other processes may be doing the same."""
        target = self._transcript.last()[0]
        while (position := self._position()) is None or position < target:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if (position := self._position()) is None:
                    self._start_afresh()
                else:
                    self._index_after(position)

    def entries(self, filters: Filters, limit: int | None = None, offset: int = 0) -> Iterator[Entry]:
        conditions, values = self._conditions(filters)
        order = "disagreement DESC, number" if filters.get("disagreement") else "number"
        return self._entries(f"conversations WHERE {conditions} ORDER BY {order}", values, limit, offset)

    def search(
        self, query: str, filters: Filters, limit: int | None = None, offset: int = 0
    ) -> Iterator[Entry]:
        """Conversations that hold every term of `search_terms`."""
        if not (terms := search_terms(query)):
            return iter(())
        is_prefix = {term: len(term) > 2 and f'"{term}"' not in fold(query) for term in terms}
        either = (
            " OR ".join(_quoted(_spaced(each)) + "*" * is_prefix[term] for each in {term, joined(term)})
            for term in terms
        )
        match = " AND ".join(f"({each})" for each in either)
        conditions, values = self._conditions(filters)
        source = f"""words(?) CROSS JOIN conversations ON version = words.rowid
            WHERE {conditions} ORDER BY words.rowid"""
        return self._entries(source, [match, *values], limit, offset)

    def about(self, text: str) -> list[Entry]:
        """The conversations about exactly this text."""
        source = f"conversations WHERE {_MENTIONING.format('text = ?')} ORDER BY number"
        return list(self._entries(source, [_storable(text)], None, 0))

    def observed(self, filters: Filters) -> Iterator[tuple[Entry, Any]]:
        """Conversations with what was observed in each. Second votes stand for the first, which they hold."""
        conditions, values = self._conditions(filters)
        sql = f"""SELECT {_ENTRY}, body FROM conversations CROSS JOIN observed USING (number)
            WHERE {conditions} AND (? OR stage != 'compare' OR run || conversation NOT IN (
                SELECT run || conversation FROM conversations WHERE stage = 'review'))
            ORDER BY number"""
        for *row, body in self._db.execute(sql, [*values, bool(filters.get("stage"))]):
            yield _entry(row), json.loads(body)

    def tallies(self) -> list[Tally]:
        sql = "SELECT run, stage, status, count(*) FROM conversations GROUP BY 1, 2, 3 ORDER BY min(number)"
        started = {run.id: run.began for run in self._transcript.runs()}
        tallies = map(Tally._make, self._db.execute(sql))
        return sorted(tallies, key=lambda tally: started.get(tally.run, 0.0))

    def agents(self, run: str | None = None) -> list[str]:
        """Those that were asked in one run, or in any."""
        sql = """SELECT agent FROM (SELECT DISTINCT agent FROM speakers) AS named WHERE ?1 IS NULL OR EXISTS (
            SELECT 1 FROM speakers CROSS JOIN conversations USING (number)
            WHERE agent = named.agent AND run = ?1)"""
        return [agent for (agent,) in self._db.execute(sql, [run])]

    def stats(self, run: str | None = None) -> list[Stats]:
        return read_stats(self._db, run)

    def _conditions(self, filters: Filters) -> tuple[str, list[Any]]:
        given = {name: _storable(str(value)) for name, value in filters.items() if value and name in _TESTS}
        tests, values = [_TESTS[name] for name in given], list(given.values())
        if text := filters.get("text"):
            parts = spellings(fold(_storable(str(text))))
            holds = " OR ".join(["instr(folded, ?)"] * len(parts))
            sql = f"SELECT 1 FROM texts WHERE {holds} LIMIT 1 OFFSET ?"
            is_common = self._db.execute(sql, (*parts, _MANY_TEXTS)).fetchone()
            tests.append((_MENTIONS_COMMON if is_common else _MENTIONING).format(holds))
            values += parts
        contested = "disagreement > 0" if filters.get("disagreement") else "1"
        overruled = "overruled" if filters.get("overruled") else "1"
        return " AND ".join([contested, overruled, *tests]), values

    def _entries(self, source: str, values: list[Any], limit: int | None, offset: int) -> Iterator[Entry]:
        sql = f"SELECT {_ENTRY} FROM {source} LIMIT ? OFFSET ?"
        yield from map(_entry, self._db.execute(sql, [*values, -1 if limit is None else limit, offset]))

    def _position(self) -> int | None:
        """The last event indexed, or None if this is not an index of this transcript."""
        if self._db.execute("PRAGMA user_version").fetchone() != (_LAYOUT,):
            return None
        if self._db.execute("PRAGMA application_id").fetchone() != (self._stamp,):
            return None
        seq, hash = self._db.execute("SELECT seq, hash FROM position").fetchone()
        return (
            seq
            if not seq or self._transcript.query("SELECT hash FROM events WHERE seq = ?", seq) == [(hash,)]
            else None
        )

    def _start_afresh(self) -> None:
        # A virtual table has no root page, and must go before the tables that hold its data.
        sql = """SELECT type, name FROM sqlite_master
            WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%' ORDER BY rootpage"""
        for kind, name in self._db.execute(sql).fetchall():
            self._db.execute(f"DROP {kind} IF EXISTS {_quoted(name)}")
        for statement in (*(f"CREATE TABLE {name} {columns}" for name, columns in _TABLES.items()), *_OTHERS):
            self._db.execute(statement)
        self._db.execute("INSERT INTO position VALUES (0, '')")
        self._db.execute(f"PRAGMA user_version = {_LAYOUT}")
        self._db.execute(f"PRAGMA application_id = {self._stamp}")

    def _index_after(self, position: int) -> None:
        touched, retyped, last = {}, {}, None
        sql = """SELECT seq, hash, run, stage, conversation, kind, key,
                iif(kind = 'call' OR (conversation = '' AND key IN (?, ?)), body, NULL)
            FROM events WHERE seq > ? ORDER BY seq LIMIT ?"""
        events = self._transcript.stream(sql, Kind.REUSE, Kind.REPLY_TYPE, position, _EVENTS_A_STEP)
        for seq, hash, run, stage, conversation, kind, key, body in events:
            last = seq, hash
            if conversation:
                touched[run, stage, conversation] = seq
            if kind == Kind.CALL:
                add_call(self._db, run, json.loads(body))
            elif key == Kind.REUSE:
                for (each,) in self._transcript.query(_CONVERSATIONS_OF_OUTCOMES, body):
                    touched[run, stage, each] = seq
            elif key == Kind.REPLY_TYPE:
                retyped[run, stage] = seq
            elif kind == Kind.RULED_BY and has_dialogue(self._transcript, run, stage, key):
                touched.setdefault((run, stage, key), seq)
            if len(touched) >= _EVENTS_A_STEP:
                break
        for (run, stage), seq in retyped.items():  # A type also holds for the replies that came before it.
            for (each,) in self._db.execute(_CONVERSATIONS_OF_A_STAGE, (run, stage)):
                touched.setdefault((run, stage, each), seq)
        [(newest,)] = self._db.execute("SELECT ifnull(max(version), 0) FROM conversations")
        for version, place in enumerate(sorted(touched, key=touched.__getitem__), newest + 1):
            self._index(read_dialogue(self._transcript, *place, shared_calls=False), version)
        if last:
            self._db.execute("UPDATE position SET seq = ?, hash = ?", last)

    def _index(self, dialogue: Dialogue, version: int) -> None:
        number, texts, db = dialogue.number, dialogue.texts, self._db
        agents = sorted({turn.agent for turn in dialogue.turns} | {call.agent for call in dialogue.calls})
        place = dialogue.run, dialogue.stage, dialogue.conversation
        row = (
            number,
            version,
            *place,
            dialogue.status,
            dialogue.disagreement,
            json.dumps(agents),
            json.dumps(texts),
            is_overruled(dialogue),
        )
        db.execute("REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        observed = json.dumps(self._observe(dialogue), separators=(",", ":"))
        db.execute("REPLACE INTO observed VALUES (?, ?)", (number, observed))
        db.executemany("INSERT OR IGNORE INTO speakers VALUES (?, ?)", [(agent, number) for agent in agents])
        for text in map(_storable, texts):
            db.execute("INSERT OR IGNORE INTO texts (text, folded) VALUES (?, ?)", (text, searchable(text)))
            db.execute(
                "INSERT OR IGNORE INTO mentions SELECT id, ? FROM texts WHERE text = ?", (number, text)
            )
        said = [fold(_storable(each)) for each in said_in(dialogue)]
        body = " ".join(dict.fromkeys([*said, *map(joined, said)]))  # The index splits words at hyphens.
        db.execute("INSERT INTO words (rowid, body) VALUES (?, ?)", (version, _spaced(body)))


def _entry(row: Sequence[Any]) -> Entry:
    *head, agents, texts = row
    return Entry(*head, json.loads(agents), json.loads(texts))  # type: ignore[call-arg]


def _stamp(path: Path) -> int:
    """A number that an index keeps while it stays where it was built, and that no copy of it has.

    It comes from the time at which an empty file beside it was made, which copying and unpacking cannot set.
    Raises `OSError` if either file is not this user's to write.
    """
    marker = path.with_name(f".{path.name}.stamp")
    for file in (path, marker):
        with suppress(FileExistsError):
            file.touch(exist_ok=False)
        is_foreign = hasattr(os, "getuid") and file.lstat().st_uid != os.getuid()
        if is_foreign or file.is_symlink() or not os.access(file, os.W_OK):
            raise PermissionError(file)
    return (
        int(digest(str(path.resolve()), path.stat().st_ino, marker.stat().st_ctime_ns), 16) % (2**31 - 1) + 1
    )


def said_in(dialogue: Dialogue) -> list[str]:
    """What a search looks through: messages, raw replies and errors, but not the instructions in prompts."""
    parts = [
        dialogue.texts,
        *([turn.reply, turn.error, turn.request] for turn in dialogue.turns),
        [dialogue.result, dialogue.error],
        *([(call.reply or {}).get("text"), call.errors] for call in dialogue.calls),
    ]
    return list(dict.fromkeys(strings(parts)))


def search_terms(query: str) -> list[str]:
    """Words, and phrases in double quotes. Punctuation alone is not indexed, so it is left out."""
    return [term for term in terms_of(_storable(query)) if any(map(str.isalnum, term))]


def _quoted(term: str) -> str:
    """So that nothing in a search term or a name is read as an operator."""
    return '"' + term.replace('"', '""') + '"'


def _spaced(text: str) -> str:
    """In scripts written without spaces each character counts as a word, so that a word there is a phrase."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def _storable(text: str) -> str:
    return well_formed(text).replace("\0", " ")
