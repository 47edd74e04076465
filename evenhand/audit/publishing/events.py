"""The published form of each event. It keeps its `seq`, so that references between events still hold."""

import hmac
import json
import secrets
from collections.abc import Iterator, Set
from functools import cached_property, lru_cache
from typing import Any

from evenhand.audit.publishing.inputs import BUILT_IN, Inputs
from evenhand.audit.publishing.phrases import words_of
from evenhand.audit.publishing.redacting import WITHHELD, Redactor
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.corpus.table import folded
from evenhand.protocols.annotation.tuples import WHOLE_PANEL
from evenhand.transcript import Transcript
from evenhand.transcript.dialogue import strings
from evenhand.transcript.events import Event, Kind

_ENGINE_KINDS = (Kind.MESSAGE, Kind.CALL, Kind.ANSWER, Kind.OUTCOME)
_LABELS = frozenset({"sender", "recipient", "type", "agent", "model", "backend", "status"})
"""The fields of the engine's events that no text shapes."""
_VARIANTS = "variants-"


class Rewriter:
    """Reads a transcript once to find the conversations that held a withheld text, and then rewrites it."""

    def __init__(self, transcript: Transcript, inputs: Inputs) -> None:
        self._transcript, self._inputs = transcript, inputs
        self.redactor = Redactor(inputs)
        self._salt = secrets.token_bytes(32)  # Never stored, so a digest cannot confirm a guessed text.
        self._workflows = {run.id: run.workflow for run in transcript.runs()}
        self._in_settings = set(strings([run.settings for run in transcript.runs()]))
        self.redactor.allowed |= {WHOLE_PANEL, *self._in_settings}
        self.held: dict[str, set[str]] = {}
        """The conversations whose free text goes, each with the withheld texts that it is known to hold."""
        self._open_calls: set[str] = set()
        self._survey()
        self.redactor.allowed.update(_declared(transcript))

    def salted(self, name: str) -> str:
        """A digest's replacement. A conversation's id keeps the number of its occurrence."""
        digest, dash, number = name.partition("-")
        salted = hmac.digest(self._salt, digest.encode(), "sha256").hex()[: len(digest)]
        return salted + dash + number

    def events(self) -> Iterator[Event]:
        for event in self._transcript.events("1"):
            is_named = " " in event.key or event.key == event.kind
            yield event._replace(
                at=float(int(event.at)),  # Without exact times, the source's digest confirms no guess either.
                run=self.salted(event.run),
                conversation=self.salted(event.conversation),
                kind=self._kind(event.kind),
                key=self.redactor.string(event.key) if is_named else self.salted(event.key),
                body=encode(self._body(event, event.read())),
            )

    def _survey(self) -> None:
        inputs, redactor = self._inputs, self.redactor
        quotes = lru_cache(maxsize=20_000)(lambda text: bool(inputs.fragments.found_in(text)))
        columns = {cell: name for name, cells in inputs.dropped.items() for cell in cells if len(cell) > 1}
        calls: dict[str, set[str]] = {}
        about_published = set()
        for event in self._transcript.events("kind IN (?, ?, ?, ?)", *_ENGINE_KINDS):
            body, talk = event.read(), event.conversation
            redactor.allowed.update(body[name] for name in ("sender", "recipient", "agent") if name in body)
            redactor.choices.update(_choices(body.get("request")))
            if self._workflows.get(event.run) not in BUILT_IN:
                is_request = event.kind == Kind.MESSAGE and body["parent"] is None
                given = set(strings(body["payload"] if is_request else body.get("item")))
                for cell in (given & columns.keys()) - inputs.published - inputs.stand_ins.keys():
                    raise UsageError(
                        f"Agents were given the column {columns[cell]!r}, so it cannot be left out; "
                        f"add --keep-column {columns[cell]!r}."
                    )
            if not (talk and inputs.stand_ins):
                continue
            calls.setdefault(talk, set()).update(body.get("calls", ()))
            for text in strings(body):
                if text in inputs.stand_ins:
                    self.held.setdefault(talk, set()).add(text)
                elif text in inputs.published:
                    about_published.add(talk)
                elif talk not in self.held and quotes(text):
                    self.held[talk] = set()
        # A conversation about no known text may be about a rewrite or a summary of a withheld one.
        for talk in calls.keys() - about_published if inputs.withheld > len(inputs.earlier) else ():
            self.held.setdefault(talk, set())
        self._open_calls = {key for talk, keys in calls.items() if talk not in self.held for key in keys}

    @cached_property
    def _all_words(self) -> Set[str]:
        return {word for text in self._inputs.stand_ins for word in words_of(text)}

    def _kind(self, kind: str) -> str:
        return _VARIANTS + self.salted(kind.removeprefix(_VARIANTS)) if kind.startswith(_VARIANTS) else kind

    def _body(self, event: Event, body: Any) -> Any:
        if event.kind == Kind.ANSWER and isinstance(body, dict):
            body.pop("by", None)  # A person's name.
        if event.kind in _ENGINE_KINDS:
            return self._said(event, body)
        if event.kind == Kind.QUESTIONS:  # An archive takes no answers.
            return []
        if event.key == Kind.REPLY_TYPE:
            picks = body["picks"]
            if picks and self._inputs.stand_ins:
                picks = list(self.redactor.reduced(dict.fromkeys(picks), self._all_words))
            return self.redactor.cleaned(body | {"picks": picks, "values": []})
        if event.key == Kind.RUN:
            return self.redactor.cleaned(body | {"settings": self._settings(event.run, body["settings"])})
        if event.key.startswith(f"{Kind.CONCLUSION} "):
            return self._conclusion(event.run, body)
        if event.key.startswith(f"{Kind.OUTPUTS} "):
            return body | {"files": {}}  # The rebuilt files' digests are recorded at the end.
        if event.key == Kind.CHARGE:
            return self.redactor.cleaned(body | self._links(body))
        if event.kind in (Kind.DECISION, Kind.BATCH):
            return self.redactor.reduced(body, self._all_words)
        return self._note(event, body)

    def _links(self, body: dict[str, Any]) -> dict[str, Any]:
        links: dict[str, Any] = {
            name: self.salted(body[name]) for name in ("parent", "ticket") if isinstance(body.get(name), str)
        }
        return links | ({"calls": list(map(self.salted, body["calls"]))} if "calls" in body else {})

    def _said(self, event: Event, body: dict[str, Any]) -> dict[str, Any]:
        talk, redactor = event.conversation, self.redactor
        is_held = talk in self.held if talk else self._inputs.stand_ins and event.key not in self._open_calls
        if not is_held:
            return dict(redactor.cleaned(body)) | self._links(body)
        words = {word for text in self.held.get(talk, ()) for word in words_of(text)} or self._all_words
        kept = {
            name: redactor.cleaned(part)
            if name in _LABELS or name == "usage"
            else redactor.reduced(part, words)
            for name, part in body.items()
        }
        if event.kind == Kind.CALL:
            kept["request"] = self._request(body["request"], words)
            if reply := body.get("reply"):
                kept["reply"] = {
                    name: redactor.cleaned(part)
                    if name in ("model", "usage")
                    else redactor.reduced(part, words)
                    for name, part in (reply | {"tool_calls": []}).items()
                }
        is_slots = event.kind == Kind.OUTCOME and isinstance(body["result"], list)
        if is_slots and self._workflows.get(event.run) == "augment":
            kept["result"] = []
        return kept | self._links(body)

    def _request(self, request: dict[str, Any], words: Set[str]) -> dict[str, Any]:
        reduced = self.redactor.reduced
        kept = {
            name: reduced(part, words) for name, part in request.items() if name not in ("schema", "tools")
        }
        if "messages" in request:
            kept["messages"] = [self._turn(turn, words) for turn in request["messages"]]
        if "sampling" in request:
            kept["sampling"] = self.redactor.cleaned(request["sampling"])
        return kept

    def _turn(self, turn: dict[str, Any], words: Set[str]) -> dict[str, Any]:
        """A prompt's turn. Of a system prompt, the instructions that the settings hold are kept."""
        content = self.redactor.reduced(turn.get("content"), words)
        if turn["role"] == "system" and content == WITHHELD:
            known = max(filter(turn["content"].startswith, self._in_settings), key=len, default="")
            content = f"{self.redactor.string(known)} {WITHHELD}" if " " in known else WITHHELD
        return {"role": turn["role"], "content": content}

    def _settings(self, run: str, settings: dict[str, Any]) -> dict[str, Any]:
        public, changed = self._inputs.by_run.get(run), {}
        names = public.names if public else {}
        dropped = set(self._inputs.dropped)
        for name, value in settings.items() if self._workflows.get(run) else ():
            if not isinstance(value, str):
                continue
            is_own = self._workflows[run] not in BUILT_IN
            if name in ("corpus", "design"):
                changed[name] = self.salted(value)
            elif name.endswith("_column") or name == "within" or (is_own and value in dropped):
                changed[name] = names.get(folded(value), WITHHELD)
        extras: dict[str, Any] = (
            {"id_column": public and public.corpus.id_column} if self._workflows.get(run) else {}
        )
        return settings | changed | extras

    def _conclusion(self, run: str, sources: dict[str, Any]) -> Any:
        workflow, inputs, hides = self._workflows.get(run), self._inputs, bool(self._inputs.stand_ins)
        if workflow == "annotate" and (summary := sources.get("summary")):
            ids = inputs.by_run[run].ids
            summary.pop("labels_read", None)
            summary["run"] = self.salted(summary["run"])
            summary["lost_texts"] = [each | {"id": ids.get(each["id"], "")} for each in summary["lost_texts"]]
            summary |= {name: WITHHELD for name in ("last_error", "stopped") if hides and summary[name]}
        elif workflow == "augment":
            if "variants" in sources:
                sources["variants"] = self._kind(sources["variants"])
            elif inputs.withheld > len(inputs.earlier):
                raise UsageError(
                    "This augmentation is from an earlier release, which needs every text to rebuild the "
                    "variants; run it again in a new folder, or publish it whole."
                )
            if protected := sources.get("protected"):
                name = inputs.records[run].corpus.table.columns[protected["index"]]
                protected["index"] = inputs.by_run[run].corpus.table.index(name)
        elif hides and workflow not in BUILT_IN:
            return {name: self.redactor.reduced(part, self._all_words) for name, part in sources.items()}
        return self.redactor.cleaned(sources)

    def _note(self, event: Event, body: Any) -> Any:
        inputs, kind = self._inputs, event.kind
        public, workflow = inputs.by_run.get(event.run), self._workflows.get(event.run)
        is_list = isinstance(body, dict) and "start" in body and isinstance(body.get(kind), list)
        if public and kind == "columns":
            return public.corpus.table.columns
        if public and is_list and kind == "rows":
            start = body["start"]
            length = sum(piece[2] for piece in body["pieces"]) if "pieces" in body else len(body[kind])
            return {"start": start, kind: public.corpus.table.rows[start : start + length]}
        if public and is_list and kind == "anchors" and workflow == "annotate":
            rows = enumerate(body[kind], body["start"] + 1)
            has_ids = public.corpus.id_column is not None
            body[kind] = [[text, id if has_ids else f"anchor {n}", *rest] for n, (text, id, *rest) in rows]
        elif is_list and kind.startswith(_VARIANTS) and workflow == "augment":
            made = zip(inputs.records[event.run].corpus.texts[body["start"] :], body[kind], strict=False)
            variants: list[Any] = [[] if text in inputs.stand_ins else own for text, own in made]
            body = {"start": body["start"], self._kind(kind): variants}
        elif inputs.stand_ins and workflow not in BUILT_IN:
            return self.redactor.reduced(body, self._all_words)
        return self.redactor.cleaned(body)


def _declared(transcript: Transcript) -> Iterator[str]:
    """The names and values of picks that no text shaped, since several conversations had the same."""
    sql = """SELECT run, stage, body ->> '$.agent', body ->> '$.type', body FROM events
        WHERE conversation = '' AND key = ? GROUP BY 1, 2, 3, 4 HAVING count(DISTINCT body) = 1"""
    unchanged = transcript.query(sql, Kind.REPLY_TYPE)
    sql = """SELECT run, stage, sender, type FROM messages
        GROUP BY 1, 2, 3, 4 HAVING count(DISTINCT substr(conversation, 1, instr(conversation, '-'))) > 1"""
    common = set(transcript.query(sql)) if unchanged else set()
    for *place, encoded in unchanged:
        if tuple(place) in common:
            body = json.loads(encoded)
            yield from (*(body["picks"] or ()), *body["values"])


def _choices(request: Any) -> Iterator[str]:
    """The short values that a request's reply schema offers for its fields."""
    schema = request.get("schema") if isinstance(request, dict) else None
    for field in (schema or {}).get("properties", {}).values():
        offered = field.get("enum", ()) if isinstance(field, dict) else ()
        yield from (value for value in offered if isinstance(value, str) and len(value.split()) <= 2)
