"""Reading a transcript, also while a run writes to it."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from evenhand.core.calls import Usage
from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.transcript import schema
from evenhand.transcript.events import COLUMNS, SHARED, Event, Kind, note_kind
from evenhand.transcript.records import Conclusion, ModelUse, Outputs, RecordedOutcome, RecordedRun, Spending

_CALLS_OF_A_RUN = """
    SELECT * FROM calls WHERE status != 'waiting' AND key IN (
        SELECT used.value FROM messages, json_each(calls) AS used WHERE run = ?1)
"""
"""SQL for the calls that a run rests on, those that it recalled from another included."""

_REPLIES = f"""
    SELECT {COLUMNS.removesuffix(", body")},
        iif(length(rest) = length(CAST(rest AS BLOB)), rest,
            (SELECT json_remove(body, '$.request', '$.item') FROM events WHERE seq = lean.seq))
    FROM (
        SELECT *, iif(kind = 'message', '', json_remove(body, '$.request', '$.item')) AS rest
        FROM entries WHERE conversation = ? LIMIT -1) AS lean
"""
"""What is left of a body seldom holds a part, whose mark is not ASCII. LIMIT has it worked out once."""

_ENDINGS = """
    SELECT seq, conversation, seq FROM events
    WHERE kind = 'outcome' AND run = ?1 AND seq > ?2 AND seq <= ?3
        AND (?4 = '[]' OR stage IN (SELECT value FROM json_each(?4)))
    UNION ALL
    SELECT e.seq, ending.conversation, ending.seq
    FROM events AS e CROSS JOIN json_each(e.body) AS listed CROSS JOIN events AS ending
    WHERE e.conversation = '' AND e.key = ?5 AND e.run = ?1 AND e.seq > ?2 AND e.seq <= ?3
        AND (?4 = '[]' OR e.stage IN (SELECT value FROM json_each(?4))) AND ending.seq = listed.value
    ORDER BY 1, 3
"""
"""SQL for a run's outcomes, in the order in which it wrote or reused them. It works in every format."""


def damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is damaged or has been altered; `evenhand audit verify` says where.")


def _workflow_version(start: dict[str, Any]) -> int:
    """Older records have a version for each built-in part, or none. The presets' tells 1 from 0."""
    return int(start.get("workflow_version", start.get("versions", {}).get("presets", 1) - 1))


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
            version = schema.check_version(path, *self._db.execute(schema.VERSION_QUERY).fetchone())
        except (sqlite3.Error, UsageError) as error:
            self.close()
            if isinstance(error, sqlite3.Error):
                raise (
                    schema.not_a_transcript(path) if schema.is_foreign(error) else damaged(path)
                ) from error
            raise
        self.format = version
        """The file's format version. It is 0 if a run was killed before it made the tables."""
        self._reused: dict[str, set[int]] = {}
        self._reused_until: dict[str, int] = {}
        self._reply_types: dict[tuple[str, str, str, str], Event] = {}
        self._reply_types_until = 0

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
        return list(self.events("conversation = ?", conversation))

    def replies(self, conversation: str) -> list[Event]:
        """The same, without what resuming makes again: messages' bodies, requests and items.

        :meta private:
        """
        return sorted(map(Event._make, self.query(_REPLIES, conversation)))

    def reused(self, run: str) -> Set[int]:
        """The `seq` of each outcome that a run took over from another, with the messages that led to it.

        :meta private:
        """
        outcomes = self._reused.setdefault(run, set())
        sql = """SELECT seq, iif(run = ?, body, '[]') FROM events
            WHERE conversation = '' AND key = ? AND seq > ? ORDER BY seq"""
        for seq, body in self.query(sql, run, Kind.REUSE, self._reused_until.get(run, 0)):
            outcomes.update(json.loads(body))
            self._reused_until[run] = seq
        return outcomes

    def reply_types(self) -> Mapping[tuple[str, str, str, str], Event]:
        """The newest declaration of each type of reply, by run, stage, agent and the type's name.

        :meta private:
        """
        condition = "conversation = '' AND key = ? AND seq > ?"
        for event in self.events(condition, Kind.REPLY_TYPE, self._reply_types_until):
            body = event.read()
            self._reply_types[event.run, event.stage, body["agent"], body["type"]] = event
            self._reply_types_until = event.seq
        return self._reply_types

    def beside(self, conversation: str, stage: str) -> list[Event]:
        """What is recorded about a conversation and is no part of it: who rules, and its open questions.

        :meta private:
        """
        return list(self.events("conversation = '' AND key = ? AND stage = ?", conversation, stage))

    def shared(self, key: str) -> Event | None:
        """The newest event with this key that belongs to no conversation.

        :meta private:
        """
        sql = f"SELECT {COLUMNS} FROM events WHERE conversation = '' AND key = ? ORDER BY seq DESC LIMIT 1"
        rows = self.query(sql, key)
        return Event._make(rows[0]) if rows else None

    def last_written(self) -> float:
        """When the newest event was written, in seconds since 1970."""
        return float(next(self.stream("SELECT at FROM events ORDER BY seq DESC LIMIT 1"), [0.0])[0])

    def runs(self, until: int | None = None) -> list[RecordedRun]:
        """The folder's runs, now or as of some event, in the order in which they were last started."""
        runs: dict[str, RecordedRun] = {}
        for _, run in self.starts(until):
            earlier = runs.pop(run.id, run)
            runs[run.id] = replace(run, began=earlier.began)
        return list(runs.values())

    def starts(self, until: int | None = None) -> Iterator[tuple[int, RecordedRun]]:
        """Each time that a run was started or resumed, with its place in the transcript.

        :meta private:
        """
        for event in self.events("conversation = '' AND key = ? AND seq <= ifnull(?, seq)", Kind.RUN, until):
            body = event.read()
            described = body["version"], body["seed"], body["settings"]
            yield event.seq, RecordedRun(event.run, *described, event.at, _workflow_version(body))

    def notes(self, run: str, kind: str, stage: str | None = None) -> list[Any]:
        """What a run gave to `Engine.note` under one kind, in one stage or in any, oldest first."""
        condition = "conversation = ? AND run = ? AND kind = ? AND NOT instr(key, ' ') AND key != kind"
        events = self.events(condition, SHARED, run, note_kind(kind))
        return [event.read() for event in events if stage in (None, event.stage)]

    def decision(self, name: str) -> Any:
        """The choice that `Engine.decide` recorded under a name, or None.

        :meta private:
        """
        return event.read() if (event := self.shared(digest("decision", name))) else None

    def outcomes(self, seqs: Iterable[int]) -> Iterator[RecordedOutcome]:
        """The outcomes at these places in the transcript."""
        for seq in seqs:
            [(encoded,)] = self.query("SELECT body FROM events WHERE seq = ? AND kind = ?", seq, Kind.OUTCOME)
            body = json.loads(encoded)
            yield RecordedOutcome(seq, body["status"], body["item"], body["result"], body["error"])

    def latest_outcomes(self, run: str, *stages: str, after: int = 0, until: int | None = None) -> list[int]:
        """The `seq` of each conversation's newest outcome in some stages, or in any, in order of ending.

        Only what the run recorded after the event `after`, and up to and including `until`, counts.
        A conversation that it reused has the earlier run's `seq`, which may be lower than `after`.
        """
        until = self.last()[0] if until is None else until
        endings = self.stream(_ENDINGS, run, after, until, json.dumps(stages), Kind.REUSE)
        return list({conversation: outcome for _, conversation, outcome in endings}.values())

    def succeeded(self, seqs: Sequence[int]) -> dict[str, int]:
        """Those of these outcomes that have a result and no error: each one's `seq`, by conversation."""
        sql = """SELECT conversation, seq FROM outcomes
            WHERE seq IN (SELECT value FROM json_each(?)) AND status = 'done' AND NOT retry"""
        return dict(self.stream(sql, json.dumps(seqs)))

    def conclusion(self, workflow: str, run: str | None = None) -> Conclusion | None:
        """What a workflow's files were last made from, by one run or by any."""
        sql = """SELECT seq, run, hash, body FROM events WHERE conversation = ?1 AND key = ?2
            AND (?3 IS NULL OR run = ?3) ORDER BY seq DESC LIMIT 1"""
        for seq, by, link, body in self.query(sql, SHARED, Kind.CONCLUSION.key(workflow), run):
            return Conclusion(seq, by, link, json.loads(body))
        return None

    def outputs(self, workflow: str) -> Outputs | None:
        """The files of a workflow's last conclusion, or None if they were not recorded."""
        if (event := self.shared(Kind.OUTPUTS.key(workflow))) is None:
            return None
        body = event.read()  # The folder may be someone else's, and no name may lead out of it.
        return Outputs(**body | {"files": {Path(name).name: each for name, each in body["files"].items()}})

    def usage(self, run: str, *stages: str) -> list[ModelUse]:
        """The calls that a run rests on, in some stages or in all, including those that it recalled."""
        sql = f"""SELECT agent, model, model_version, metered, count(*), min(at), max(at),
                ifnull(sum(input_tokens + output_tokens), 0), iif(count(cost) = count(*), sum(cost), NULL)
            FROM ({_CALLS_OF_A_RUN}) WHERE ?2 = '[]' OR stage IN (SELECT value FROM json_each(?2))
            GROUP BY 1, 2, 3"""
        return list(map(ModelUse._make, self.stream(sql, run, json.dumps(stages))))

    def first_requests(self, run: str, marker: str) -> list[tuple[str, bool, dict[str, Any]]]:
        """Each agent's first request for each system prompt, without `marker` in it and with.

        :meta private:
        """
        sql = f"""SELECT agent, instr(request, ?2) > 0, request, min(seq) FROM ({_CALLS_OF_A_RUN})
            GROUP BY agent, 2, request ->> '$.answers',
                iif(request ->> '$.messages[0].role' = 'system', request ->> '$.messages[0].content', '')"""
        rows = sorted(self.query(sql, run, marker))
        return [(agent, marked, json.loads(request)) for agent, marked, request, _ in rows]

    def reply_caps(self, backend: str, until: int) -> list[int | None]:
        """Each `max_tokens` that a model was called with up to some event. None stands for the default.

        :meta private:
        """
        sql = """SELECT DISTINCT body ->> '$.request.sampling.max_tokens' FROM entries
            WHERE seq <= ? AND kind = 'call' AND body ->> '$.backend' = ?"""
        return [cap for (cap,) in self.stream(sql, until, backend)]

    def last_success(self, until: int) -> int:
        """The `seq` of the last conversation that ended well up to some event, or 0.

        :meta private:
        """
        sql = """SELECT seq FROM entries WHERE seq <= ? AND kind = 'outcome'
            AND body ->> '$.status' = 'done' AND NOT body ->> '$.retry' ORDER BY seq DESC LIMIT 1"""
        return int(next(self.stream(sql, until), [0])[0])

    def count_requests(self, sender: str) -> int:
        """How many messages one sender wrote. One that a later stage sent again counts once."""
        return int(self.query("SELECT count(DISTINCT key) FROM messages WHERE sender = ?", sender)[0][0])

    def spending(self) -> list[Spending]:
        """Calls, tokens and cost for each agent and model, over every run in the folder."""
        columns = "agent, model, input_tokens, output_tokens, cached_tokens, estimated, cost"
        charges = f"UNION ALL SELECT {columns}, 1 FROM charges" if self.format > 1 else ""
        rows = self.query(f"""
            SELECT agent, model, metered, count(*), total(input_tokens), total(output_tokens),
                total(cached_tokens), max(estimated), sum(cost)
            FROM (SELECT {columns}, metered FROM calls WHERE status != 'waiting' {charges})
            GROUP BY agent, model, metered, cost IS NULL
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
