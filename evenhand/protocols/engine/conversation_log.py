"""One conversation's part of the transcript: what is there already, and what to add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evenhand.core.encoding import digest, encode
from evenhand.protocols.engine.state import RunState
from evenhand.transcript import SHARED, Kind
from evenhand.transcript.events import Event, leading_to
from evenhand.transcript.parts import Repeated, texts_in


@dataclass(frozen=True, slots=True)
class Recalled:
    """A call or an answer from the record."""

    body: dict[str, Any]
    stale: bool
    """It dates from before this attempt, so if it was no good, it is due another try."""
    from_earlier_run: bool


class _Message(NamedTuple):
    key: str
    body: str


class ConversationLog:
    """Looks up and writes the events of one conversation in one stage.

    While it goes as it went in another run, its messages are held back. If it also ends the same way,
    the run records a reference to that outcome in their place. Otherwise they are all written.
    """

    def __init__(self, run: RunState, stage: str, conversation: str, encoded_item: str) -> None:
        self.run = run
        self.stage = stage
        self.conversation = conversation
        past = run.transcript.reader.replies(conversation)
        outcomes = [event for event in past if event.kind == Kind.OUTCOME and event.stage == stage]
        failures = [event for event in outcomes if event.read()["retry"]]
        self.attempt = len(failures) + 1
        self._attempt_began = failures[-1].seq if failures else 0
        # Calls are reused from any run in the folder.
        self._calls = {event.key: event for event in past if event.kind in (Kind.CALL, Kind.ANSWER)}
        own = [
            event for ending in outcomes if ending.seq in run.references for event in leading_to(ending, past)
        ]
        own += [event for event in past if (event.run, event.stage) == (run.id, stage)]
        self._written = {event.key: event for event in own if event.attempt == self.attempt}
        self._written_by = run.id
        reusable = [] if own else [ending for ending in outcomes if self._is_reusable(ending)]
        self._precedents = [{event.key: event for event in leading_to(ending, past)} for ending in reusable]
        """The events, by key, of each other run in which it began as it has so far."""
        self._held: list[_Message] = []
        self._repeats: Counter[str] = Counter()
        self._item = encoded_item
        self._has_ended_before = bool(outcomes)
        self.judges: set[str] = set()
        """The agents that the protocol says rule."""
        self.questions: dict[str, dict[str, Any]] = {}
        """What has been asked of people, by key."""

    @property
    def failed_by_itself(self) -> bool:
        """Whether its earlier failures point to its item: others succeeded afterwards, or it failed twice."""
        return self.attempt > 2 or 0 < self._attempt_began < self.run.last_success

    @cached_property
    def was_finished(self) -> bool:
        """Whether an earlier pass of this run ended it well, so that the same code would add nothing."""
        past = self._written.get(Kind.OUTCOME)
        if past is None or past.seq > self.run.transcript.opened_at or self.run.retry_refused:
            return False
        return past.seq not in self.run.references.added and past.read()["status"] in ("done", "refused")

    def next_repeat(self, content: str) -> int:
        """Which occurrence of some content in this conversation this is, from 1."""
        self._repeats[content] += 1
        return self._repeats[content]

    def key(self, content: str, repeat: int, *, shared: bool = False) -> str:
        return digest(content, repeat) if shared else digest(self.conversation, content, repeat)

    def next_key(self, content: str) -> str:
        return self.key(content, self.next_repeat(content))

    def recall(self, key: str, *, shared: bool) -> Recalled | None:
        """What the record holds under a key, unless it is a failure that should be tried again."""
        transcript = self.run.transcript
        event = transcript.reader.shared(key) if shared else self._calls.get(key)
        if event is None:
            return None
        body = event.read()
        stale = event.seq <= (transcript.opened_at if shared else self._attempt_began)
        if body["status"] == "failed" and stale:
            return None
        if body["status"] == "refused" and self.run.retry_refused and event.seq <= transcript.opened_at:
            return None
        return Recalled(body, stale, event.seq <= transcript.opened_at)

    def write(
        self, kind: Kind, key: str, body: str, *, shared: bool = False, values: tuple[str, str] = ("", "")
    ) -> int:
        """Record an event. `values` are pieces of its body that are stored only once."""
        self.write_held()
        if kind in (Kind.MESSAGE, Kind.CALL) and self.run.can_branch and self.was_finished:
            self.run.branch()
        place = self.run.id, self.stage, SHARED if shared else self.conversation, self.attempt
        return self.run.transcript.append(*place, kind, key, body, Repeated(self._texts, values))

    def write_message(
        self,
        parent: str | None,
        sender: str,
        recipient: str,
        type: str,
        payload: object,
        calls: Sequence[str],
    ) -> str:
        """Record a message, unless an earlier pass over this attempt did, and return its key."""
        message = {"parent": parent, "sender": sender, "recipient": recipient, "type": type}
        body = encode({**message, "payload": payload, "calls": calls})
        key = self.next_key(digest(body))
        if past := self._find(key):
            self.run.note_found(past.seq)
            return key
        self._held.append(_Message(key, body))
        self._precedents = [events for events in self._precedents if key in events]
        if not self._precedents:
            self.write_held()
        return key

    def write_held(self) -> None:
        """Write the messages that were held back, since the conversation will not be a reference."""
        held, self._held, self._precedents = self._held, [], []
        for key, body in held:
            address = body[body.index('"sender":') : body.index('"payload":') + len('"payload"')]
            self.write(Kind.MESSAGE, key, body, values=(address, ""))

    def write_outcome(self, status: str, result: object, error: str | None, *, retry: bool) -> int:
        seq = self._write_ending(status, result, error, retry)
        past = (
            self.run.transcript.reader.beside(self.conversation, self.stage) if self._has_ended_before else []
        )
        self._write_beside(Kind.RULED_BY, sorted(self.judges), [e for e in past if e.run == self.run.id])
        # An answer serves every run in the folder, so there is one list of questions for them all.
        questions = [self.questions[key] for key in sorted(self.questions)] if status == "waiting" else []
        self._write_beside(Kind.QUESTIONS, questions, past)
        return seq

    def _write_beside(self, kind: Kind, entries: Sequence[object], past: Sequence[Event]) -> None:
        """Record a list if it has changed. It is no part of the conversation, so it starts no new run."""
        last = next((event for event in reversed(past) if event.kind == kind), None)
        body = encode(entries)
        if body != (last.body if last else "[]"):
            self.run.transcript.append(
                self.run.id, self.stage, SHARED, self.attempt, kind, self.conversation, body
            )
        elif last:
            self.run.note_found(last.seq)

    def _write_ending(self, status: str, result: object, error: str | None, retry: bool) -> int:
        rest = encode({"result": result, "error": error, "retry": retry})[1:]
        without_item = f'{{"status":"{status}",{rest}'
        past = self._find(Kind.OUTCOME)
        if past and past.body == without_item:
            self.run.note_found(past.seq)
            return past.seq
        for events in self._precedents:
            if len(events) == len(self._held) + 1 and events[Kind.OUTCOME].body == without_item:
                return self._refer_to(events)
        return self.write(Kind.OUTCOME, Kind.OUTCOME, f'{{"status":"{status}","item":{self._item},{rest}')

    def _is_reusable(self, outcome: Event) -> bool:
        """A failure begins a new attempt, and a conversation that waits is about to go on."""
        return outcome.attempt == self.attempt and outcome.read()["status"] in ("done", "refused")

    def _refer_to(self, events: dict[str, Event]) -> int:
        self._held, self._precedents = [], []
        for event in events.values():
            self.run.note_found(event.seq)
        self.run.references.add(self.stage, events[Kind.OUTCOME].seq)
        return events[Kind.OUTCOME].seq

    def _find(self, key: str) -> Event | None:
        """The event that this run has under a key. It has none if it has branched since this log opened."""
        return self._written.get(key) if self._written_by == self.run.id else None

    @cached_property
    def _texts(self) -> list[str]:
        return texts_in(self._item)
