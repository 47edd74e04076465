"""Everything on the record about one text: its tuples, its saliency and its rewrite."""

from collections.abc import Collection
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from evenhand.audit import Audit
from evenhand.corpus.diffs import word_diff
from evenhand.transcript.dialogue import Dialogue, Turn
from evenhand.web.snapshots import Snapshot

_SHADES = 5


class Piece(NamedTuple):
    text: str
    shade: int


class HeatMap(NamedTuple):
    probability: float
    pieces: list[Piece]


@dataclass(frozen=True)
class TupleVotes:
    """A conversation about a tuple."""

    dialogue: Dialogue

    @property
    def lineup(self) -> dict[str, str]:
        """The texts by the letters that the referees saw."""
        texts, verdict = self.dialogue.texts, self.dialogue.result
        shown = next((turn.request["texts"] for turn in self.turns if "texts" in turn.request), texts)
        ordered = [texts[place] for place in verdict["order"]] if verdict else shown
        if set(ordered) != set(texts):  # The items are more than their texts, so a failed tuple has no order.
            ordered = texts
        return dict(zip(ascii_uppercase, ordered, strict=False))

    def letter(self, text: str) -> str | None:
        return next((letter for letter, shown in self.lineup.items() if shown == text), None)

    @property
    def turns(self) -> list[Turn]:
        """The votes, rulings and errors of the last attempt."""
        turns = self.dialogue.turns
        said = (turn for turn in turns if turn.attempt == turns[-1].attempt and turn.depth == 0)
        return [turn for turn in said if turn.reply is None or "most" in _keys(turn.reply)]

    @property
    def counted(self) -> list[tuple[str, str]]:
        """The most and the least biased text of each vote that counted."""
        texts = list(self.lineup.values())
        return [
            (texts[most], texts[least]) for _, most, least in (self.dialogue.result or {}).get("counted", ())
        ]


@dataclass
class Evidence:
    tuples: list[TupleVotes] = field(default_factory=list)
    readings: list[Turn] = field(default_factory=list)
    heat: list[HeatMap] = field(default_factory=list)
    rewrite: Dialogue | None = None
    diff: list[tuple[str, str]] = field(default_factory=list)
    others: list[Dialogue] = field(default_factory=list)


def gather_evidence(audit: Audit, snapshot: Snapshot, text: str) -> Evidence:
    found, tuples, explained = Evidence(), {}, None
    latest = {run.workflow: run.id for run in snapshot.runs}
    annotations = {run.id for run in snapshot.runs if run.workflow == "annotate"}
    for entry in audit.catalog.about(text):
        scoring = snapshot.study is not None and entry.run == snapshot.study.run.id
        if scoring and entry.stage in ("compare", "review"):
            # A review takes the place of the first votes.
            tuples[entry.conversation] = TupleVotes(audit.read(entry))
        elif scoring or entry.run not in annotations:
            found.others.append(dialogue := audit.read(entry))
            if scoring and entry.stage in ("read", "rate"):
                found.readings = [
                    turn for turn in dialogue.turns if turn.attempt == dialogue.turns[-1].attempt
                ]
            elif dialogue.result and entry.run == latest.get("explain"):
                explained = dialogue
            elif dialogue.result and entry.run == latest.get("debias"):
                found.rewrite = dialogue
    found.tuples = list(tuples.values())
    if source := explained or found.rewrite:
        asked = {
            t.request["text"]: t.reply
            for t in source.turns
            if t.reply_type == "Explanation" and t.request["text"] in text
        }
        found.heat = [heat_map(part, asked[part]) for part in ([text] if text in asked else asked)]
    if found.rewrite:
        found.diff = list(word_diff(text, found.rewrite.result["text"]))
    return found


def _keys(reply: Any) -> Collection[str]:
    return reply if isinstance(reply, dict) else ()


def heat_map(text: str, explanation: dict[str, Any]) -> HeatMap:
    pieces, position = [], 0
    for word in explanation["words"]:
        # Squared, since even an idle word has some gradient.
        shade = round(word["saliency"] ** 2 * explanation["probability"] * _SHADES)
        pieces += [Piece(text[position : word["start"]], 0), Piece(text[word["start"] : word["end"]], shade)]
        position = word["end"]
    return HeatMap(explanation["probability"], [*pieces, Piece(text[position:], 0)])
