"""One conversation, put together from its events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any

from evenhand.core.encoding import encode
from evenhand.core.picks import WHOLE_REPLY
from evenhand.transcript.events import Event, Kind, leading_to
from evenhand.transcript.reader import Transcript


@dataclass(frozen=True)
class RecordedCall:
    seq: int
    agent: str
    model: str
    status: str
    request: dict[str, Any]
    """Exactly as the agent made it."""
    reply: dict[str, Any] | None
    """Exactly as it came."""
    cost: float | None
    latency: float | None
    errors: list[str]
    """One for each try that failed."""

    @classmethod
    def of(cls, event: Event) -> "RecordedCall":
        body = event.read()
        agent, model, status, request = (body[name] for name in ("agent", "model", "status", "request"))
        reply, cost, latency = map(body.get, ("reply", "cost", "latency"))
        return cls(event.seq, agent, model, status, request, reply, cost, latency, body.get("errors", []))


@dataclass(frozen=True)
class Turn:
    """A request and what came of it."""

    attempt: int
    depth: int
    """0 when the protocol asked, and 1 more for each agent in between."""
    asker: str
    agent: str
    request_type: str
    request: Any
    reply_type: str | None = None
    """The class of the reply or of the error. None while there is neither."""
    reply: Any = None
    error: str | None = None
    calls: list[RecordedCall] = field(default_factory=list)
    pick_fields: Sequence[str] | None = None
    """The fields that the reply's type declares as picks. None if the run did not record that."""
    rules: bool | None = None
    """Whether the protocol named this agent as ruling. None if it named none."""

    @property
    def choices(self) -> dict[str, str]:
        """The reply's picks as JSON, by field."""
        fields = self.reply if isinstance(self.reply, dict) else {WHOLE_REPLY: self.reply}
        picks = _likely_picks(fields) if self.pick_fields is None else self.pick_fields
        return {name: encode(value) for name, value in fields.items() if name in picks}


@dataclass(frozen=True)
class Dialogue:
    number: int
    """The `seq` of its first event. It never changes, and a run that reuses the conversation shares it."""
    run: str
    stage: str
    conversation: str
    status: str
    """done, failed, refused, waiting, or open if it has not ended."""
    item: Any
    result: Any
    error: str | None
    turns: list[Turn]
    loose_calls: list[RecordedCall]
    """Calls behind no reply: the protocol's own, and those of a request that was cut short."""

    @property
    def calls(self) -> list[RecordedCall]:
        return [*(call for turn in self.turns for call in turn.calls), *self.loose_calls]

    @property
    def texts(self) -> list[str]:
        """What it is about: the item's `text` or `texts`, or else all of its strings."""
        item = self.turns[0].request if self.item is None and self.turns else self.item
        named = item.get("texts", item.get("text")) if isinstance(item, dict) else None
        return list(strings(named or item))

    @property
    def disagreement(self) -> float:
        """From 0 to 1: how often agents given one request made different choices, in the last attempt."""
        choices: dict[str, dict[str, Mapping[str, str]]] = {}
        for turn in self.turns:
            if turn.reply is not None and turn.attempt == self.turns[-1].attempt:
                choices.setdefault(encode(turn.request), {}).setdefault(turn.agent, turn.choices)
        differences = [
            first[name] != second[name]
            for given in choices.values()
            for first, second in combinations(given.values(), 2)
            for name in first.keys() & second.keys()
        ]
        return fmean(differences) if differences else 0.0


def find_dialogue(transcript: Transcript, name: str, run: str | None = None) -> Dialogue | None:
    """A conversation, by the `seq` of any event in it, by its id, or by the start of its id.

    It is read as part of `run` if that run reused it, and otherwise as part of the run that wrote it.
    """
    select = "SELECT run, stage, conversation FROM events WHERE conversation != ''"
    found = transcript.query(f"{select} AND seq = ?", name) if name.isdigit() else []
    if not found and len(name) >= 6:
        between = "conversation BETWEEN ?1 AND ?1 || iif(instr(?1, '-'), '', '~')"
        found = transcript.query(f"{select} AND {between} ORDER BY seq DESC LIMIT 1", name)
    if not found:
        return None
    [(writer, stage, conversation)] = found
    reused = _reused_events(transcript, run, stage, transcript.conversation(conversation)) if run else []
    is_reused = any(event.run == writer for event in reused)
    return read_dialogue(transcript, run if run and is_reused else writer, stage, conversation)


def read_dialogue(
    transcript: Transcript, run: str, stage: str, conversation: str, *, shared_calls: bool = True
) -> Dialogue:
    everything = transcript.conversation(conversation)  # A call may have been recalled from another run.
    own = _reused_events(transcript, run, stage, everything)
    own += [event for event in everything if (event.run, event.stage) == (run, stage)]
    calls = [event for event in everything if event.kind == Kind.CALL]

    reply_types = transcript.reply_types()
    named = [e for e in transcript.beside(conversation, stage) if (e.run, e.kind) == (run, Kind.RULED_BY)]
    judges = named[-1].read() if named else []

    def find_calls(keys: Sequence[str], before: int) -> list[RecordedCall]:
        found = {event.key: event for event in calls if event.key in keys and event.seq < before}
        for key in set(keys) - found.keys() if shared_calls else ():
            condition = "conversation = '' AND key = ? AND seq < ?"
            found |= {event.key: event for event in transcript.events(condition, key, before)}
        return [RecordedCall.of(event) for event in sorted(found.values())]

    messages = [(event, event.read()) for event in own if event.kind == Kind.MESSAGE]
    children: dict[tuple[int, str | None], list[tuple[Event, Any]]] = {}
    for event, body in messages:
        children.setdefault((event.attempt, body["parent"]), []).append((event, body))

    def turns_under(attempt: int, parent: str | None, depth: int) -> Iterator[Turn]:
        for event, asked in children.pop((attempt, parent), ()):
            head = attempt, depth, asked["sender"], asked["recipient"], asked["type"], asked["payload"]
            # Under a request are the agent's own requests to others, and its reply.
            below = children.get((attempt, event.key), [])
            replies = [(e, b) for e, b in below if _is_reply(b, asked, (attempt, e.key) in children)]
            below[:] = [pair for pair in below if pair not in replies]
            rules = asked["recipient"] in judges if judges else None
            if replies:
                ended, reply = replies[-1]
                is_error = isinstance(reply["payload"], str) and reply["type"] != "str"
                payload, error = (None, reply["payload"]) if is_error else (reply["payload"], None)
                declared = reply_types.get((run, stage, asked["recipient"], reply["type"]))
                picks = declared.read()["picks"] if declared else None
                behind = find_calls(reply["calls"], ended.seq)
                yield Turn(*head, reply["type"], payload, error, behind, picks, rules)
            else:
                yield Turn(*head, rules=rules)
            yield from turns_under(attempt, event.key, depth + 1)

    turns = [turn for attempt in sorted({e.attempt for e in own}) for turn in turns_under(attempt, None, 0)]
    used = {call.seq for turn in turns for call in turn.calls}
    loose = [RecordedCall.of(event) for event in own if event.kind == Kind.CALL and event.seq not in used]
    ending = next((event.read() for event in reversed(own) if event.kind == Kind.OUTCOME), {"status": "open"})
    item, result, error = map(ending.get, ("item", "result", "error"))
    # A protocol may return what it has, as a rewrite does, and say in the result that the rest went wrong.
    admitted = result.get("status") if isinstance(result, dict) else None
    status = admitted if admitted in ("failed", "refused") else ending["status"]
    return Dialogue(own[0].seq, run, stage, conversation, status, item, result, error, turns, loose)


def has_dialogue(transcript: Transcript, run: str, stage: str, conversation: str) -> bool:
    events = transcript.conversation(conversation)
    is_own = any((event.run, event.stage) == (run, stage) for event in events)
    return is_own or bool(_reused_events(transcript, run, stage, events))


def _reused_events(transcript: Transcript, run: str, stage: str, events: Sequence[Event]) -> list[Event]:
    """Of one conversation's events, those that a run took over from another in one stage."""
    for event in events:
        is_candidate = event.kind == Kind.OUTCOME and event.stage == stage and event.run != run
        if is_candidate and event.seq in transcript.reused(run):
            return leading_to(event, events)
    return []


def strings(value: Any) -> Iterator[str]:
    """Every string in some JSON data, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)


def _is_reply(message: Mapping[str, Any], request: Mapping[str, Any], has_children: bool) -> bool:
    return message["recipient"] == request["sender"] and not has_children


def _likely_picks(fields: Mapping[str, Any]) -> list[str]:
    """For a reply of no recorded type: the fields that hold a flag, a whole number or at most two words."""
    return [
        name
        for name, value in fields.items()
        if name != "reason"
        and (isinstance(value, int | None) or (isinstance(value, str) and len(value.split()) <= 2))
    ]
