"""Everything on the record about one text: its tuples, its saliency and its rewrite."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from evenhand.audit import Audit
from evenhand.corpus.diffs import word_diff
from evenhand.corpus.loading import html_of
from evenhand.corpus.markup import visible_text
from evenhand.transcript.dialogue import Dialogue, Turn
from evenhand.web.snapshots import Snapshot
from evenhand.web.tuples import TUPLE_STAGES, TupleVotes
from evenhand.workflows.annotation.reviews import Review, counted_reviews

_SHADES = 5


class Piece(NamedTuple):
    text: str
    shade: int


class HeatMap(NamedTuple):
    probability: float
    pieces: list[Piece]


class OtherTuple(NamedTuple):
    """A tuple of another run, with its texts by their letters."""

    conversation: str
    lineup: dict[str, str]

    def letter(self, text: str) -> str:
        return next(letter for letter, shown in self.lineup.items() if shown == text)


@dataclass
class Evidence:
    tuples: list[TupleVotes] = field(default_factory=list)
    readings: list[Turn] = field(default_factory=list)
    heat: list[HeatMap] = field(default_factory=list)
    rewrite: Dialogue | None = None
    diff: list[tuple[str, str]] = field(default_factory=list)
    others: list[Dialogue] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    """People's votes that count in its reviewed score."""

    @property
    def other_tuples(self) -> list[OtherTuple]:
        """The tuples that people voted on, and that only another run has."""
        here = {voted.dialogue.conversation for voted in self.tuples}
        texts = {each.conversation: each.texts for each in self.reviews if each.conversation not in here}
        return [OtherTuple(id, dict(zip(ascii_uppercase, texts[id], strict=False))) for id in texts]

    def times_picked(self, text: str, pick: str) -> int:
        votes = ((vote, voted.letter(text)) for voted in self.tuples for vote in voted.counted)
        return sum(getattr(vote, pick) == letter for vote, letter in votes)

    @property
    def counted(self) -> int:
        return sum(len(voted.counted) for voted in self.tuples)


def gather_evidence(audit: Audit, snapshot: Snapshot, text: str) -> Evidence:
    found, tuples, explained = Evidence(), {}, None
    # A rewrite for another kind of bias says nothing about this one.
    bias = snapshot.settings.get("bias")
    alike = (run for run in snapshot.runs if not bias or run.settings.get("bias", bias) == bias)
    latest = {run.workflow: run.id for run in (*alike, snapshot.run) if run}
    # A rewrite is of the cell as it was given, with any HTML.
    forms = dict.fromkeys([text, *(html_of(snapshot.corpus, text) if snapshot.corpus else ())])
    for entry in (entry for form in forms for entry in audit.catalog.about(form)):
        scoring = snapshot.study is not None and entry.run == snapshot.run_id
        if scoring and entry.stage in TUPLE_STAGES:
            voted = TupleVotes(audit.read(entry))
            if voted.verdict or entry.conversation not in tuples:  # Second votes take the place of the first.
                tuples[entry.conversation] = voted
        elif entry.run in (snapshot.run_id, latest.get("explain"), latest.get("debias")):
            dialogue = audit.read(entry)
            found.others.append(dialogue)
            if scoring and entry.stage in ("read", "rate"):
                found.readings = [
                    turn for turn in dialogue.turns if turn.attempt == dialogue.turns[-1].attempt
                ]
            elif dialogue.result and entry.run == latest.get("explain"):
                explained = dialogue
            elif dialogue.result and entry.run == latest.get("debias"):
                found.rewrite = dialogue
    found.tuples = list(tuples.values())
    if snapshot.study:  # Not the snapshot's, which may still be counting the last vote.
        found.reviews = [each for each in counted_reviews(audit.folder, snapshot.study) if text in each.texts]
    if source := explained or found.rewrite:
        asked = {
            t.request["text"]: t.reply
            for t in source.turns
            if t.reply_type == "Explanation" and t.request["text"] in text
        }
        found.heat = [heat_map(part, asked[part]) for part in ([text] if text in asked else asked)]
    if found.rewrite:
        rewritten = found.rewrite.result["text"]
        found.diff = list(word_diff(text, visible_text(rewritten) if len(forms) > 1 else rewritten))
    return found


def heat_map(text: str, explanation: dict[str, Any]) -> HeatMap:
    pieces, position = [], 0
    for word in explanation["words"]:
        # Squared, since even an idle word has some gradient.
        shade = round(word["saliency"] ** 2 * explanation["probability"] * _SHADES)
        pieces += [Piece(text[position : word["start"]], 0), Piece(text[word["start"] : word["end"]], shade)]
        position = word["end"]
    return HeatMap(explanation["probability"], [*pieces, Piece(text[position:], 0)])
