"""An audit's votes, calls and conversations as flat tables."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields
from string import ascii_uppercase
from typing import Any

from evenhand.core.frames import Records
from evenhand.transcript import Transcript
from evenhand.transcript.catalog import Entry
from evenhand.transcript.dialogue import Dialogue
from evenhand.transcript.picks import is_ruling, own_turns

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
