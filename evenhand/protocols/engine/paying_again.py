"""The check before a paid call that the folder has not paid for the same work already.

After an upgrade the run stops until the user agrees to pay. After the user's own edit it says why it pays.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from evenhand.core.encoding import digest, encode
from evenhand.core.errors import WouldPayAgain
from evenhand.core.logs import get_logger
from evenhand.core.text import counted
from evenhand.transcript import SHARED, Kind, Transcript, TranscriptWriter
from evenhand.transcript.batches import owed
from evenhand.transcript.records import RecordedRun

_PAID_CALLS = """
    SELECT key, stage, conversation, agent, cost, status FROM calls
    WHERE seq <= ?2 AND metered
        AND (status IN ('done', 'refused') OR key IN (SELECT value FROM json_each(?3)))
        AND (run = ?1 OR key IN (
            SELECT used.value FROM messages, json_each(calls) AS used WHERE run = ?1 AND seq <= ?2
                AND stage || conversation NOT IN (
                    SELECT stage || conversation FROM reuses WHERE run = ?1 AND seq > ?2)))
    ORDER BY seq
"""
_LAST_EVENTS = """
    SELECT conversation, iif(kind = 'outcome', body ->> '$.status', 'open'), body ->> '$.retry', max(seq)
    FROM entries WHERE kind IN ('message', 'outcome') AND seq <= ?2
        AND (run = ?1 OR seq IN (SELECT outcome FROM reuses WHERE run = ?1 AND seq <= ?2))
    GROUP BY stage, conversation
"""


class _PaidCall(NamedTuple):
    stage: str
    conversation: str
    agent: str
    cost: float | None
    status: str


@dataclass(frozen=True)
class _PaidRun:
    """An earlier run, and the calls that it paid for or reused, by key."""

    run: RecordedRun
    calls: dict[str, _PaidCall]

    @classmethod
    def read(cls, transcript: Transcript, run: RecordedRun, until: int) -> Self:
        rows = transcript.stream(_PAID_CALLS, run.id, until, encode(list(owed(transcript))))
        return cls(run, {key: _PaidCall(*rest) for key, *rest in rows})

    @property
    def spending(self) -> str:
        costs = [call.cost for call in self.calls.values()]
        calls = counted(len(costs), "paid call")
        if None in costs:
            return f"{calls}, at an unknown price"
        total = sum(filter(None, costs))
        return f"{calls}, which cost ${total:,.{2 if total >= 1 else 4}f}"


class RepaymentGuard:
    """Compares one engine's paid calls with those of the folder's earlier runs of the same workflow.

    A run of a lower version that had finished allows no paid call but a retry of what failed. One that was
    stopped part-way may be continued if all that it paid for is reused. To find that out, new calls wait
    until every conversation of the stage has been as far as the record takes it.
    """

    def __init__(
        self,
        transcript: TranscriptWriter,
        run: RecordedRun,
        changes: Mapping[int, str],
        *,
        pay_again: bool,
        retry_refused: bool,
    ) -> None:
        self._writer, self._reader, self._run = transcript, transcript.reader, run
        self._changes, self._pay_again, self._retry_refused = changes, pay_again, retry_refused
        self._reused: set[str] = set()
        self._all_reused = False
        self.is_explained = False
        """The user has been told which edit makes this run pay."""

    def note_reuse(self, key: str) -> None:
        if self._older:
            self._reused.add(key)

    def allows(self, conversation: str, agent: str, *, was_finished: bool) -> bool:
        """Whether a new paid call may be made now. If not, its conversation waits for `release`.

        Raises:
            WouldPayAgain: the call is due to an upgrade, and the user has not agreed to pay.
        """
        if not self._older:
            self._explain_edit(agent, was_finished)
            return True
        if self._pay_again:
            self._accept(self._older)
            return True
        older = self._older[-1]
        if older.run.workflow is None:  # It has no corpus, so only the same conversation is the same work.
            if not self._reused >= self._keys_by_speaker.get((conversation, agent), set()):
                raise self._refusal()
            return True
        if self._left_to_retry is not None and conversation not in self._left_to_retry:
            raise self._refusal()
        return self._all_reused

    def release(self, stage: str) -> None:
        """Let the waiting calls go ahead, or raise `WouldPayAgain` if they replace calls that were paid."""
        if not self._older:
            return
        # Of a finished run only retries wait, and its later stages have had no chance to be reused yet.
        is_finished = self._left_to_retry is not None
        if any(call.stage == stage or not is_finished for call in self._unused()):
            raise self._refusal()
        self._all_reused = True
        if not is_finished:
            self._accept(self._older[-1:])

    def note_completion(self) -> None:
        """A run that is complete on the older one's calls ends the upgrade: later costs are from edits."""
        if self._older and not self._unused():
            self._accept(self._older[-1:])

    def _unused(self) -> list[_PaidCall]:
        return [call for key, call in self._to_reuse.items() if key not in self._reused]

    def _accept(self, older: list[_PaidRun]) -> None:
        for each in older:
            key = digest("decision", self._decision(each.run))
            self._writer.append(self._run.id, "", SHARED, 1, Kind.DECISION, key, "true")
        self._older, self.is_explained = [], True

    def _decision(self, older: RecordedRun) -> str:
        return f"version {self._run.workflow_version} follows {older.id}"

    def _refusal(self) -> WouldPayAgain:
        older = self._older[-1]
        versions = range(older.run.workflow_version + 1, self._run.workflow_version + 1)
        changes = [self._changes[version] for version in versions if version in self._changes]
        name = self._run.settings.get("workflow", "the program")
        sentences = [
            f"{self._reader.path.parent} was made by an earlier version of {name}, "
            "and going on needs paid calls that it does not hold.",
            *(changes or ["Prompts or default models may have changed since."]),
            f"As a rough guide, the earlier run took {older.spending}.",
            "Its results are untouched. Add --pay-again (pay_again=True in Python) to go on here, "
            "or choose a new folder with --out.",
        ]
        return WouldPayAgain(" ".join(sentences))

    def _explain_edit(self, agent: str, was_finished: bool) -> None:
        if self.is_explained:
            return
        if previous := self._with_other_settings:
            cause = f"These settings differ from the last run's: {_changed(previous.run, self._run)}."
            held = f"It took {previous.spending}. Only calls with the same request and model are reused."
            get_logger().warning(f"{cause} {held}")
        elif was_finished:
            get_logger().warning(
                f"What {agent} is asked has changed since the last run in this folder (its prompt, input, "
                "model or sampling), so those calls are paid for again."
            )
        self.is_explained = bool(previous) or was_finished

    @cached_property
    def _upgraded_at(self) -> int:
        """The last place in the transcript before this version followed a lower one."""
        until = self._writer.opened_at
        for seq, run in reversed(self._starts):
            if run.workflow_version < self._run.workflow_version:
                break
            until = seq - 1
        return until

    @cached_property
    def _starts(self) -> list[tuple[int, RecordedRun]]:
        name = self._run.settings.get("workflow")
        starts = self._reader.starts(self._writer.opened_at)
        return [(seq, run) for seq, run in starts if run.settings.get("workflow") == name]

    @cached_property
    def _older(self) -> list[_PaidRun]:
        """The paid runs of lower versions that the user has not moved on from. The likeliest is last."""
        runs: dict[str, RecordedRun] = {}
        for _, run in self._starts:
            if run.workflow_version < self._run.workflow_version:
                runs.pop(run.id, None)
                runs[run.id] = run
        if same := runs.pop(self._run.id, None):
            if self._reader.decision(self._decision(same)):
                return []
            runs[same.id] = same
        pending = (run for run in runs.values() if not self._reader.decision(self._decision(run)))
        paid = (_PaidRun.read(self._reader, run, self._upgraded_at) for run in pending)
        return [each for each in paid if each.calls]

    @cached_property
    def _refusals_to_retry(self) -> set[str]:
        """The older run's conversations that hold a refusal, if the user has asked to pay for those again."""
        calls = self._older[-1].calls.values() if self._retry_refused else ()
        return {call.conversation for call in calls if call.status == "refused"}

    @cached_property
    def _to_reuse(self) -> dict[str, _PaidCall]:
        """The older run's calls. What came after a refusal may not be needed once that is retried."""
        calls = self._older[-1].calls.items()
        retried = self._refusals_to_retry
        # Shareable calls have no conversation, so of those only the refused ones are left out.
        return {
            key: call
            for key, call in calls
            if call.conversation not in retried or not (call.conversation or call.status == "refused")
        }

    @cached_property
    def _keys_by_speaker(self) -> dict[tuple[str, str], set[str]]:
        keys: dict[tuple[str, str], set[str]] = {}
        for key, call in self._to_reuse.items():
            keys.setdefault((call.conversation, call.agent), set()).add(key)
        return keys

    @cached_property
    def _left_to_retry(self) -> set[str] | None:
        """The older run's conversations that are due another try, or None if it was stopped part-way."""
        run = self._older[-1].run.id
        concluded = self._reader.query(
            "SELECT 1 FROM entries WHERE conversation = '' AND key = ? AND run = ? AND seq <= ?",
            Kind.CONCLUSION.key(self._run.settings["workflow"]),
            run,
            self._upgraded_at,
        )
        endings = self._reader.query(_LAST_EVENTS, run, self._upgraded_at)
        if not concluded or any(status in ("open", "waiting") for _, status, _, _ in endings):
            return None
        return self._refusals_to_retry | {
            conversation
            for conversation, status, retry, _ in endings
            if retry or (status == "refused" and self._retry_refused)
        }

    @cached_property
    def _with_other_settings(self) -> _PaidRun | None:
        """The workflow's last paid run, unless this run has paid for something of its own already."""
        own = "SELECT 1 FROM calls WHERE run = ? AND seq <= ? AND metered LIMIT 1"
        if self._run.workflow is None or self._reader.query(own, self._run.id, self._writer.opened_at):
            return None
        others = {run.id: run for _, run in reversed(self._starts) if run.id != self._run.id}
        paid = (_PaidRun.read(self._reader, run, self._writer.opened_at) for run in others.values())
        return next((each for each in paid if each.calls), None)


def _changed(then: RecordedRun, now: RecordedRun) -> str:
    """The names of the settings in which two runs differ."""
    old, new = (_flatten(json.loads(encode({"seed": run.seed, **run.settings}))) for run in (then, now))
    return ", ".join(name for name in old | new if old.get(name) != new.get(name))


def _flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with each agent's taken apart, as in "debiaser instructions"."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        parts = value if isinstance(value, list) else [value]
        if parts and all(isinstance(part, dict) and "name" in part for part in parts):
            for seat in parts:
                flat |= {f"{seat['name']} {key.replace('backend', 'model')}": seat[key] for key in seat}
        else:
            flat[name] = value
    return flat
