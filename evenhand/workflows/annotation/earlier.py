"""An earlier run in the same folder, read back in terms of the present run's texts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evenhand.core.encoding import digest, encode
from evenhand.runs.recorded import RunRecord, read_rows
from evenhand.transcript import Transcript
from evenhand.transcript.records import RecordedOutcome, RecordedRun
from evenhand.workflows.annotation.kept import Draw, Tuples
from evenhand.workflows.annotation.scorer import Anchor, with_anchors

_VOTING = ("bias", "protocol", "debate_rounds", "tuple_size", "referees", "judge", "explainer")
_FINAL = ("done", "refused")


def lineage(texts: Sequence[str], settings: Mapping[str, Any], seed: int) -> str:
    """A digest that two runs share if their rounds of tuples are the same for as long as both go on."""
    extended = [settings["extends"]["digest"]] if "extends" in settings else []
    return digest(digest(encode(texts)), encode({key: settings[key] for key in _VOTING}), seed, *extended)


def round_name(count: int, owner: str) -> str:
    """The name under which the round that follows `count` tuples is recorded."""
    return f"round at {count} of {owner}"


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """The part of an earlier run whose texts remain."""

    run: RecordedRun
    places: NDArray[np.int64]
    """Where each of its texts is now, or -1."""
    own_texts: int
    """How many of them, from the first, were in its file. The rest are anchors."""
    planned: Tuples
    """A row for each tuple: its round, how it was drawn, and its texts."""
    repairs: Tuples
    answered: NDArray[np.bool_]
    """For each planned tuple, or each text under `direct`, whether it needs no further call."""
    appearances: int
    lineage: str | None
    """None if it kept tuples from another run."""
    finished: bool

    @classmethod
    def read(cls, transcript: Transcript, run: RecordedRun, items: Mapping[str, int]) -> Self | None:
        """None if it has not recorded its input. `items` has the place of each present text."""
        if not (record := RunRecord.read(transcript, run.id)):
            return None
        anchors = list(map(Anchor._make, read_rows(transcript, run.id, "anchors")))
        texts, size = with_anchors(record.corpus, anchors).texts, run.settings["tuple_size"]
        rows, own_lineage = _recorded(transcript, run, "draws", 2 + size), None
        if not len(rows):
            own_lineage = lineage(texts, run.settings, run.seed)
            rows = _first_draws(transcript, run, len(texts), own_lineage)
        appearances = int(np.count_nonzero(rows[:, 1] != Draw.REPAIR)) * size // max(len(texts), 1)
        places = np.array([items.get(text, -1) for text in texts], np.int64)
        rows[:, 2:] = places[rows[:, 2:]]
        rows = rows[(rows[:, 2:] >= 0).all(axis=1)]
        planned, repairs = rows[rows[:, 1] != Draw.REPAIR], rows[rows[:, 1] == Draw.REPAIR]
        if run.settings["direct"]:
            rated = [items.get(each.item["text"], -1) for each in ended(transcript, run, "rate")]
            answered = np.isin(places[places >= 0], rated)
        else:
            answered = among(planned, ended(transcript, run, "compare"), items)
        conclusion = transcript.conclusion("annotate", run.id)
        # A few failures do not change how far a run goes.
        finished = bool(
            conclusion and not conclusion.sources["summary"]["stopped"]
        ) and answered.sum() >= 0.9 * len(answered)
        own = len(record.corpus.texts)
        return cls(run, places, own, planned, repairs, answered, appearances, own_lineage, bool(finished))


def ended(transcript: Transcript, run: RecordedRun, stage: str) -> Iterator[RecordedOutcome]:
    """The outcomes of a stage that a later run need not ask again."""
    outcomes = transcript.outcomes(transcript.latest_outcomes(run.id, stage))
    return (outcome for outcome in outcomes if outcome.status in _FINAL)


def among(rows: Tuples, outcomes: Iterator[RecordedOutcome], items: Mapping[str, int]) -> NDArray[np.bool_]:
    """Which of these tuples have one of these outcomes."""
    # Hashes take a fraction of the memory, and a collision would only miscount one tuple.
    known = {hash((each.item["round"], *(items.get(t, -1) for t in each.item["texts"]))) for each in outcomes}
    return np.array([hash((row[0], *row[2:])) in known for row in map(np.ndarray.tolist, rows)], bool)


def _first_draws(transcript: Transcript, run: RecordedRun, n_items: int, lineage: str) -> Tuples:
    """The tuples of a run that kept none. Their rounds and draws follow from their numbers."""
    size, planned = run.settings["tuple_size"], run.settings["tuples"]
    tuples, step = _recorded(transcript, run, "tuples", size), max(-(-n_items // size), 1)
    if len(tuples) < planned and run.settings["target_reliability"] is not None:
        planned = len(tuples) // step * step  # It reached its target after a whole round.
    numbers, draws = np.arange(len(tuples)), np.full(len(tuples), Draw.RANDOM)
    for note in transcript.notes(run.id, "tuples", "compare") if run.settings["adaptive"] else ():
        chosen = transcript.decision(round_name(start := note["start"], lineage))
        draws[start : start + len(chosen or ())] = Draw.ADAPTIVE
    draws[planned:] = Draw.REPAIR
    return np.column_stack([numbers * size // max(n_items, 1), draws, tuples])


def _recorded(transcript: Transcript, run: RecordedRun, kind: str, width: int) -> Tuples:
    rows: list[list[int]] = []
    for note in transcript.notes(run.id, kind, "compare"):
        rows[note["start"] :] = note[kind]  # After a retry, a run may go on differently from here.
    return np.array(rows, np.int64).reshape(-1, width)
