"""Conversations in other programs' formats, written one at a time, and votes and calls as flat tables."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, fields
from json import dumps
from string import ascii_uppercase
from typing import Any, Literal, TextIO, get_args

from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.core.frames import Records
from evenhand.corpus import write_csv
from evenhand.transcript import Transcript
from evenhand.transcript.catalog import Entry
from evenhand.transcript.dialogue import Dialogue
from evenhand.transcript.picks import is_ruling, own_turns

ExportFormat = Literal["jsonl", "csv", "openai"]

_OF_DIALOGUE = ("number", "run", "stage", "conversation", "status")
_OF_TURN = ("attempt", "asker", "agent", "request_type", "request", "reply_type", "reply", "error")
_VOTE = (
    "number",
    "run",
    "stage",
    "agent",
    "round",
    "is_ruling",
    "most",
    "least",
    "most_text",
    "least_text",
    "reason",
)
_CALL = (
    "seq at run stage conversation agent model model_version status input_tokens output_tokens cached_tokens "
    "cost latency tries reply"
)


def write_dialogues(stream: TextIO, dialogues: Iterable[Dialogue], format: ExportFormat) -> None:
    if format not in get_args(ExportFormat):
        raise UsageError(f"There is no format {format!r}; use {', '.join(get_args(ExportFormat))}.")
    if format == "csv":
        write_csv(stream, [*_OF_DIALOGUE, *_OF_TURN, "calls"], _rows(dialogues))
        return
    for record in _chats(dialogues) if format == "openai" else map(asdict, dialogues):
        stream.write(encode(record) + "\n")


def _rows(dialogues: Iterable[Dialogue]) -> Iterator[list[object]]:
    for dialogue in dialogues:
        head = [getattr(dialogue, name) for name in _OF_DIALOGUE]
        for turn in dialogue.turns:
            cells = (getattr(turn, name) for name in _OF_TURN)
            encoded = (dumps(cell, ensure_ascii=False) if isinstance(cell, dict) else cell for cell in cells)
            yield [*head, *encoded, len(turn.calls)]
        if not dialogue.turns:
            yield [*head, *[None] * (len(_OF_TURN) - 1), dialogue.error, len(dialogue.calls)]


def _chats(dialogues: Iterable[Dialogue]) -> Iterator[dict[str, Any]]:
    """Each call as a chat in OpenAI's format, once, though several conversations may have recalled it."""
    seen = bytearray()  # A bit for each event.
    for call in (call for dialogue in dialogues for call in dialogue.calls):
        byte, bit = divmod(call.seq, 8)
        seen.extend(bytes(max(byte + 1 - len(seen), 0)))
        is_new = not seen[byte] >> bit & 1
        if is_new and call.reply and call.status == "done" and "answers" not in call.request:
            seen[byte] |= 1 << bit
            reply = {"role": "assistant", "content": call.reply["text"]}
            if call.reply["tool_calls"]:
                reply["tool_calls"] = call.reply["tool_calls"]
            tools = {"tools": call.request["tools"]} if "tools" in call.request else {}
            yield {"messages": [*call.request["messages"], reply], **tools}


def conversation_records(entries: Iterable[Entry]) -> Records:
    return Records([field.name for field in fields(Entry)], map(astuple, entries))


def call_records(transcript: Transcript) -> Records:
    sql = f"SELECT {', '.join(_CALL.split())} FROM calls WHERE status != 'waiting' ORDER BY seq"
    return Records(_CALL.split(), transcript.stream(sql))


def vote_records(dialogues: Iterable[Dialogue]) -> Records:
    return Records(_VOTE, (row for dialogue in dialogues for row in _votes(dialogue)))


def _votes(dialogue: Dialogue) -> Iterator[tuple[Any, ...]]:
    voters = []
    for turn in own_turns(dialogue):
        if isinstance(turn.reply, dict) and {"most", "least"} <= turn.reply.keys():
            voters.append(turn.agent)
            texts = dict(
                zip(ascii_uppercase, turn.request.get("lineup", turn.request).get("texts", ()), strict=False)
            )
            picks = turn.reply["most"], turn.reply["least"]
            where = dialogue.number, dialogue.run, dialogue.stage, turn.agent, voters.count(turn.agent)
            yield (
                *where,
                is_ruling(turn),
                *picks,
                *(texts.get(str(pick)) for pick in picks),
                turn.reply.get("reason"),
            )
