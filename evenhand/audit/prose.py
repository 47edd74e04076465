"""Messages and calls in words, for the terminal and the browser alike."""

import json
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any, NamedTuple

from evenhand.runs.spending import dollars
from evenhand.transcript.dialogue import Dialogue, RecordedCall, Turn

_TOP_WORDS = 8


class Field(NamedTuple):
    name: str
    value: str


def fields(payload: Any, path: str = "") -> Iterator[Field]:
    """Any message as flat lines. A lineup's texts get the letters by which the votes name them."""
    match payload:
        case {"probability": float(), "words": [*words]} if all(
            isinstance(w, dict) and "saliency" in w for w in words
        ):
            top = sorted(words, key=lambda word: -word["saliency"])[:_TOP_WORDS]
            yield Field(f"{path} probability".strip(), f"{payload['probability']:.2f}")
            ranking = ", ".join(f"{word.get('word')} {word['saliency']:.2f}" for word in top)
            yield Field(f"{path} top words".strip(), ranking)
        case dict():
            for name, value in payload.items():
                if name == "texts" and "bias" in payload and isinstance(value, list):
                    yield from map(Field, ascii_uppercase, map(str, value))
                else:
                    yield from fields(value, f"{path} {name}".strip())
        case list() if any(isinstance(part, dict) or len(str(part)) > 30 for part in payload):
            for number, part in enumerate(payload, 1):
                yield from fields(part, f"{path} {number}".strip())
        case []:
            return
        case str():
            yield Field(path, payload)
        case _:
            yield Field(path, json.dumps(payload, ensure_ascii=False))


def result_fields(dialogue: Dialogue) -> Iterator[Field]:
    match dialogue.result:
        case {"order": _, "counted": [*ballots], "first": _, "refused": _, "failed": _}:  # A `Verdict`.
            for referee, most, least in ballots:
                yield Field(
                    "counted", f"{referee}: most {ascii_uppercase[most]}, least {ascii_uppercase[least]}"
                )
            if not ballots:
                yield Field("discarded", "no vote counts")
        case result if result is not None:
            yield from fields(result)


def turns_with_news(dialogue: Dialogue) -> Iterator[tuple[Turn, list[Field]]]:
    """Each turn, with those lines of its request that the request before did not have."""
    before: list[Field] = []
    for turn in dialogue.turns:
        lines = list(fields(turn.request))
        known = {(line.name.rpartition(" ")[2], line.value) for line in before}
        news = [line for line in lines if (line.name.rpartition(" ")[2], line.value) not in known]
        yield turn, news + [Field("", "(the rest as above)")] * (0 < len(news) < len(lines))
        before = lines


def describe_call(call: RecordedCall) -> str:
    facts = [call.reply["model"] if call.reply else call.model]
    if call.status != "done":
        facts.append(call.status)
    if call.reply:
        usage = call.reply["usage"]
        facts += [f"{usage['input']:,} tokens in, {usage['output']:,} out", f"{call.latency:.2f} s"]
        facts += ["cut off"] * call.reply["cut_off"]
    return ", ".join([*facts, dollars(call.cost)] if call.cost else facts)


def exchange(call: RecordedCall) -> Iterator[Field]:
    """The exact prompt and the raw reply."""
    for message in call.request.get("messages", ()):
        content = message.get("content")
        is_plain = isinstance(content, str) and len(message) == 2
        yield Field(message["role"], content if is_plain else json.dumps(message))
    for name, value in call.request.items():
        if name != "messages":
            yield Field(name, json.dumps(value, ensure_ascii=False))
    if reply := call.reply:
        yield Field("raw reply", str(reply["text"]))
        yield from (Field(name, str(reply[name])) for name in ("refusal", "tool_calls") if reply[name])
