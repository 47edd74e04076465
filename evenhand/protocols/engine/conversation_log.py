"""One conversation's part of the transcript: what is there already, and what to add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evenhand.core.encoding import digest, encode
from evenhand.protocols.engine.state import RunState
from evenhand.transcript import SHARED, Kind
from evenhand.transcript.events import Event
from evenhand.transcript.parts import Repeated, texts_in


@dataclass(frozen=True, slots=True)
class Recalled:
    """A call or an answer from the record."""

    body: dict[str, Any]
    stale: bool
    """It dates from before this attempt, so if it was no good, it is due another try."""
    from_earlier_run: bool


class ConversationLog:
    """Looks up and writes the events of one conversation in one stage."""

    def __init__(self, run: RunState, stage: str, conversation: str, encoded_item: str) -> None:
        self.run = run
        self.stage = stage
        self.conversation = conversation
        past = run.transcript.reader.replies(conversation)
        outcomes = [event for event in past if event.kind == Kind.OUTCOME and event.stage == stage]
        failures = [event for event in outcomes if event.read()["retry"]]
        self.attempt = len(failures) + 1
        self._attempt_began = failures[-1].seq if failures else 0
        # Calls are reused from any run in the folder. Messages are not, so that each run reads whole.
        self._calls = {event.key: event for event in past if event.kind in (Kind.CALL, Kind.ANSWER)}
        self._written = {
            event.key: event
            for event in past
            if (event.run, event.stage, event.attempt) == (run.id, stage, self.attempt)
        }
        self._written_by = run.id
        self._repeats: Counter[str] = Counter()
        self._item = encoded_item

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
        return past.read()["status"] in ("done", "refused")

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
        else:
            address = body[body.index('"sender":') : body.index('"payload":') + len('"payload"')]
            self.write(Kind.MESSAGE, key, body, values=(address, ""))
        return key

    def write_outcome(self, status: str, result: object, error: str | None, *, retry: bool) -> int:
        rest = encode({"result": result, "error": error, "retry": retry})[1:]
        past = self._find(Kind.OUTCOME)
        if past and past.body == f'{{"status":"{status}",{rest}':
            self.run.note_found(past.seq)
            return past.seq
        return self.write(Kind.OUTCOME, Kind.OUTCOME, f'{{"status":"{status}","item":{self._item},{rest}')

    def _find(self, key: str) -> Event | None:
        """The event that this run has under a key. It has none if it has branched since this log opened."""
        return self._written.get(key) if self._written_by == self.run.id else None

    @cached_property
    def _texts(self) -> list[str]:
        return texts_in(self._item)
