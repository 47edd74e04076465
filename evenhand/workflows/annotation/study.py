"""An annotation as it is read back from the transcript, whether it has ended or not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.protocols.annotation.tuples import Verdict
from evenhand.protocols.engine import Outcome
from evenhand.runs.layouts import Sources
from evenhand.runs.recorded import RunRecord, read_rows
from evenhand.scaling import Floats
from evenhand.transcript import Transcript
from evenhand.transcript.records import Conclusion, RecordedRun
from evenhand.workflows.annotation.scorer import Anchor, Scorer, with_anchors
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
    def of(cls, record: RunRecord, sources: Sources) -> Self:
        transcript, run = record.transcript, record.run
        anchors = list(map(Anchor._make, read_rows(transcript, run.id, "anchors")))
        corpus = with_anchors(record.corpus, anchors)
        items = {text: item for item, text in enumerate(corpus.texts)}
        store = VoteStore(len(items), run.settings["tuple_size"])
        for seq, status, item, result, _ in transcript.outcomes(sources["solo"]):
            store.enter_solo(items[item["text"]], Outcome(None, 0, "", status, result, seq=seq))
        for number, (seq, status, item, result, _) in enumerate(transcript.outcomes(sources["outcomes"])):
            outcome = Outcome(item, number, "", status, result and Verdict.model_validate(result), seq=seq)
            store.enter(number, [items[text] for text in item["texts"]], outcome)
        summary = Summary.model_validate(sources["summary"]) if "summary" in sources else None
        return cls(run, corpus, Scorer.of(run.settings, anchors, corpus.texts), store, summary)

    @classmethod
    def published(cls, transcript: Transcript) -> tuple[Self, Conclusion]:
        """The annotation that the folder's files are from, and its conclusion."""
        conclusion = transcript.conclusion("annotate")
        record = RunRecord.read(transcript, conclusion.run) if conclusion else None
        if not (conclusion and record):
            raise UsageError(
                f"The transcript in {transcript.path.parent} records no scores; give the folder of an "
                "`evenhand annotate`, or run that command again."
            )
        return cls.of(record, conclusion.sources), conclusion

    @classmethod
    def so_far(cls, transcript: Transcript, run: RecordedRun | None) -> Self | None:
        """The votes up to now. None unless the run is an annotation that has recorded its input."""
        if run is None or run.workflow != "annotate":
            return None
        record = RunRecord.read(transcript, run.id)
        if record is None:
            return None
        conclusion, latest = transcript.conclusion("annotate", run.id), transcript.latest_outcomes
        if conclusion and not latest(run.id, after=conclusion.seq):
            return cls.of(record, conclusion.sources)
        tuples, solo = latest(run.id, "compare", "review"), latest(run.id, "read", "rate")
        return cls.of(record, {"outcomes": tuples, "solo": solo})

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
        gaps = scores[votes.best] - scores[votes.worst]
        margins = np.bincount(numbers, gaps, len(count)) / np.maximum(count, 1)
        seqs = np.array(self.store.outcome_by_number, np.int64)[np.lexsort([margins, -differences])]
        return seqs[seqs > 0]
