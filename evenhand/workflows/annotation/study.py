"""An annotation, folded from its recorded verdicts, whether it has ended or not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.protocols.annotation.tuples import Group, Verdict
from evenhand.protocols.engine import Outcome
from evenhand.runs.recorded import (
    RecordedRun,
    read_anchors,
    read_conclusion,
    read_corpus,
    read_outcomes,
    read_runs,
)
from evenhand.scaling import Floats
from evenhand.transcript import Event, Transcript
from evenhand.workflows.annotation.scale import Scale
from evenhand.workflows.annotation.scorer import Scorer
from evenhand.workflows.annotation.store import VoteStore
from evenhand.workflows.annotation.summary import Summary
from evenhand.workflows.annotation.trust import Trust, assess, measure


@dataclass(frozen=True)
class Study:
    run: RecordedRun
    corpus: Corpus
    scorer: Scorer
    store: VoteStore
    summary: Summary | None
    """None while the run has outcomes that no conclusion covers."""

    @classmethod
    def concluded(
        cls, transcript: Transcript, run: RecordedRun, corpus: Corpus, conclusion: Event
    ) -> "Study":
        body = conclusion.read()
        store = _fold(transcript, run, corpus, body["outcomes"], body["solo"])
        return cls(
            run, corpus, _scorer(transcript, run, corpus), store, Summary.model_validate(body["summary"])
        )

    @classmethod
    def published(cls, transcript: Transcript) -> tuple["Study", Event]:
        """The annotation that the folder's files are from, and its conclusion."""
        conclusion = read_conclusion(transcript, "annotate")
        run = next((run for run in read_runs(transcript) if conclusion and run.id == conclusion.run), None)
        if not (conclusion and run and (corpus := read_corpus(transcript, run))):
            raise UsageError(
                f"The transcript in {transcript.path.parent} records no scores; give the folder of an "
                "`evenhand annotate`, or run that command again."
            )
        return cls.concluded(transcript, run, corpus, conclusion), conclusion

    @classmethod
    def so_far(cls, transcript: Transcript, run: RecordedRun | None) -> "Study | None":
        """None unless the run is an annotation that has recorded its input."""
        if not (run and run.workflow == "annotate" and (corpus := read_corpus(transcript, run))):
            return None
        sql = "SELECT seq, stage, conversation FROM outcomes WHERE run = ? AND seq > ? ORDER BY seq"
        conclusion = read_conclusion(transcript, "annotate", run.id)
        if conclusion and not transcript.query(f"{sql} LIMIT 1", run.id, conclusion.seq):
            return cls.concluded(transcript, run, corpus, conclusion)
        tuples, solo = {}, {}
        for seq, stage, conversation in transcript.stream(sql, run.id, 0):
            if stage in ("compare", "review"):
                tuples[conversation] = seq
            elif stage in ("read", "rate"):
                solo[conversation] = seq
        store = _fold(transcript, run, corpus, tuples.values(), solo.values())
        return cls(run, corpus, _scorer(transcript, run, corpus), store, None)

    @property
    def cut(self) -> float | None:
        return self.summary.cut.score if self.summary else None

    @cached_property
    def measured(self) -> tuple[Floats, Floats]:
        return measure(self.scorer, self.store)

    @cached_property
    def trust(self) -> Trust:
        if self.summary and self.summary.trust:
            return self.summary.trust
        # Adaptive rounds, which are not told apart here, would make a good referee look like chance.
        return assess(self.scorer, self.store).model_copy(update={"warnings": [], "split_half": None})

    @cached_property
    def contested(self) -> NDArray[np.int64]:
        """The tuples' outcomes: first where the votes differ most, then where they go against the scores."""
        numbers, votes = self.store.numbered_first_votes()
        count = np.bincount(numbers, minlength=len(self.store.outcome_by_number))
        differences = np.zeros(len(count))
        for picks in (votes.best, votes.worst):
            (owners, _), alike = np.unique([numbers, picks], axis=1, return_counts=True)
            pairs = np.bincount(owners, alike * (alike - 1), len(count))
            differences += (count * (count - 1) - pairs) / np.maximum(count * (count - 1), 1)
        scores = np.nan_to_num(self.measured[0])
        margins = np.bincount(numbers, scores[votes.best] - scores[votes.worst], len(count)) / np.maximum(
            count, 1
        )
        seqs = np.array(self.store.outcome_by_number, np.int64)[np.lexsort([margins, -differences])]
        return seqs[seqs > 0]


def _scorer(transcript: Transcript, run: RecordedRun, corpus: Corpus) -> Scorer:
    earlier, size = run.settings.get("extends"), run.settings["tuple_size"]
    scale = (
        Scale.of(read_anchors(transcript, run), corpus.texts, earlier["spread"], size) if earlier else None
    )
    return Scorer.of(run.settings, scale)


def _fold(
    transcript: Transcript, run: RecordedRun, corpus: Corpus, tuples: Iterable[int], solo: Iterable[int]
) -> VoteStore:
    items = {text: item for item, text in enumerate(corpus.texts)}
    store = VoteStore(len(items), run.settings["tuple_size"])
    for seq, body in read_outcomes(transcript, solo):
        outcome = Outcome(None, 0, "", body["status"], body["result"], seq=seq)
        store.enter_solo(items[body["item"]["text"]], outcome)
    for number, (seq, body) in enumerate(read_outcomes(transcript, tuples)):
        group = Group.model_validate(body["item"])
        verdict = body["result"] and Verdict.model_validate(body["result"])
        store.enter(
            number,
            [items[text] for text in group.texts],
            Outcome(group, number, "", body["status"], verdict, seq=seq),
        )
    return store
