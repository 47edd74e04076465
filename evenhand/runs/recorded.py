"""A workflow's run as the transcript has it. It is read as data: nothing named there is ever imported."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table
from evenhand.transcript import SHARED, Event, Transcript
from evenhand.transcript.reader import CALLS_OF_A_RUN
from evenhand.workflows.annotation.scale import Anchor, with_anchors


@dataclass(frozen=True)
class RecordedRun:
    id: str
    version: str
    seed: int
    settings: dict[str, Any]
    began: float

    @property
    def workflow(self) -> str | None:
        """None for a run of the user's own."""
        return self.settings.get("workflow") if "corpus" in self.settings else None


def read_runs(transcript: Transcript) -> list[RecordedRun]:
    """In the order in which they were last started."""
    runs: dict[str, RecordedRun] = {}
    for event in transcript.events("conversation = ? AND key = 'run'", SHARED):
        body, earlier = event.read(), runs.pop(event.run, None)
        began = earlier.began if earlier else event.at
        runs[event.run] = RecordedRun(event.run, body["version"], body["seed"], body["settings"], began)
    return list(runs.values())


def choose_run(runs: Sequence[RecordedRun], wanted: str | None) -> RecordedRun | None:
    """The run to show texts from: the one wanted, the latest annotation, or the latest with a corpus."""
    if wanted is not None and wanted not in (ids := [run.id for run in runs]):
        raise UsageError(f"There is no run {wanted!r}; use {', '.join(ids)}.")
    candidates = [run for run in reversed(runs) if run.workflow and wanted in (None, run.id)]
    return max(candidates, key=lambda run: run.workflow == "annotate", default=None)


def read_corpus(transcript: Transcript, run: RecordedRun) -> Corpus | None:
    """None until the run has recorded its input."""
    columns = next(
        transcript.events("conversation = ? AND run = ? AND kind = 'columns'", SHARED, run.id), None
    )
    if columns is None:
        return None
    table = Table(columns.read(), _read_rows(transcript, run, "rows"), "the recorded input")
    corpus = Corpus.of(table, run.settings["text_column"], run.settings["id_column"])
    return with_anchors(corpus, read_anchors(transcript, run))


def read_anchors(transcript: Transcript, run: RecordedRun) -> list[Anchor]:
    return (
        list(map(Anchor._make, _read_rows(transcript, run, "anchors"))) if "extends" in run.settings else []
    )


def _read_rows(transcript: Transcript, run: RecordedRun, kind: str) -> list[Any]:
    bodies = (
        event.read()
        for event in transcript.events("conversation = ? AND run = ? AND kind = ?", SHARED, run.id, kind)
    )
    parts = {body["start"]: body[kind] for body in bodies}
    return [row for start in sorted(parts) for row in parts[start]]


def read_versions(transcript: Transcript, run: str) -> dict[str, list[str]]:
    """For each agent, the names and versions that its provider gave for the model."""
    versions: dict[str, list[str]] = {}
    sql = f"SELECT DISTINCT agent, model_version FROM ({CALLS_OF_A_RUN}) WHERE model_version != ''"
    for agent, version in sorted(transcript.stream(sql, run)):
        versions.setdefault(agent, []).append(version)
    return versions


def read_conclusion(transcript: Transcript, workflow: str, run: str | None = None) -> Event | None:
    condition = "conversation = ?1 AND key = ?2 AND (?3 IS NULL OR run = ?3)"
    return max(transcript.events(condition, SHARED, f"conclusion {workflow}", run), default=None)


def read_outcomes(transcript: Transcript, seqs: Iterable[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    for seq in seqs:
        [(body,)] = transcript.query("SELECT body FROM events WHERE seq = ? AND kind = 'outcome'", seq)
        yield seq, json.loads(body)
