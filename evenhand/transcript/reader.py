"""Reading a transcript, also while a run writes to it."""

import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evenhand.core.calls import Usage
from evenhand.core.errors import UsageError
from evenhand.transcript import schema
from evenhand.transcript.events import COLUMNS, SHARED, Event

CALLS_OF_A_RUN = """
    SELECT * FROM calls WHERE status != 'waiting' AND key IN (
        SELECT used.value FROM events, json_each(body, '$.calls') AS used WHERE run = ?1 AND kind = 'message')
"""
"""SQL for the calls that a run rests on, those that it recalled from another included."""


@dataclass(frozen=True, slots=True)
class Spending:
    """What one agent has used of one model."""

    agent: str
    model: str
    metered: bool
    calls: int
    usage: Usage
    cost: float | None
    """US dollars, or None when the price is unknown."""


def damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is damaged or has been altered; `evenhand audit verify` says where.")


class Transcript:
    """A read-only view of the transcript in a run's folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder, schema.FILE_NAME)
        if not path.is_file():
            raise UsageError(f"There is no {schema.FILE_NAME} in {folder}; give the folder of a run.")
        # SQLite needs a file beside the transcript to follow a writer. A read-only folder has neither.
        frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
        self.path = path
        self._db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable={frozen:d}", uri=True)
        try:
            schema.check_version(path, *self._db.execute(schema.VERSION_QUERY).fetchone())
        except (sqlite3.Error, UsageError) as error:
            self.close()
            if isinstance(error, sqlite3.Error):
                raise (
                    schema.not_a_transcript(path) if schema.is_foreign(error) else damaged(path)
                ) from error
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """The rows of any SELECT over `events` or its views."""
        return self._db.execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """The same, a row at a time."""
        return self._db.execute(sql, parameters)

    def events(self, condition: str, *parameters: object) -> Iterator[Event]:
        """The events that meet an SQL condition, oldest first.

        :meta private:
        """
        return map(
            Event._make,
            self.stream(f"SELECT {COLUMNS} FROM events WHERE {condition} ORDER BY seq", *parameters),
        )

    def last(self) -> tuple[int, str]:
        """The newest event's `seq` and hash."""
        return next(self.stream("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1"), (0, ""))

    def conversation(self, conversation: str) -> list[Event]:
        """Every event of one conversation, oldest first.

        :meta private:
        """
        rows = self.query(f"SELECT {COLUMNS} FROM events WHERE conversation = ?", conversation)
        return sorted(map(Event._make, rows))

    def shared(self, key: str) -> Event | None:
        """The newest event with this key that belongs to no conversation.

        :meta private:
        """
        sql = f"SELECT {COLUMNS} FROM events WHERE conversation = ? AND key = ? ORDER BY seq DESC LIMIT 1"
        rows = self.query(sql, SHARED, key)
        return Event._make(rows[0]) if rows else None

    def promised(self) -> dict[str, float]:
        """By key, the calls that are waiting in a batch, and the most that each could cost.

        :meta private:
        """
        rows = self.query("""
            SELECT key, body ->> '$.promised' FROM events AS waiting
            WHERE kind = 'call' AND body ->> '$.promised' IS NOT NULL AND NOT EXISTS (
                SELECT 1 FROM events WHERE conversation = waiting.conversation
                    AND key = waiting.key AND seq > waiting.seq)
        """)
        return dict(rows)

    def spending(self) -> list[Spending]:
        """Calls, tokens and cost for each agent and model, over every run in the folder."""
        rows = self.query("""
            SELECT agent, model, metered, count(*), total(input_tokens), total(output_tokens),
                total(cached_tokens), max(estimated), sum(cost)
            FROM calls WHERE status != 'waiting' GROUP BY agent, model, metered, cost IS NULL
        """)
        return [
            Spending(
                agent,
                model,
                bool(metered),
                calls,
                Usage(int(sent), int(received), int(cached), bool(estimated)),
                cost,
            )
            for agent, model, metered, calls, sent, received, cached, estimated, cost in rows
        ]
