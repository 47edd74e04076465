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
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.scorer import Anchor, Scorer, Scores, with_anchors
from evenhand.workflows.annotation.summary import Screening, Summary
from evenhand.workflows.annotation.trust import Trust, assess


def without_poor_screen(scorer: Scorer, pool: Pool, screening: Screening | None) -> Scorer:
    """Drop a poor screen's readings where texts are rated alone. Votes can overrule them by themselves."""
    if not (screening and screening.is_poor and scorer.is_direct):
        return scorer
    for name in set(scorer.screen) - set(scorer.readers):
        pool.solo.pop(name, None)
    return scorer if scorer.readers else scorer._replace(method="mle")


@dataclass(frozen=True)
class Study:
    run: RecordedRun
    corpus: Corpus
    scorer: Scorer
    pool: Pool
    summary: Summary | None
    """None while the run has outcomes that no conclusion covers."""
    published_scores: Scores | None = None
    """The model's fit is recorded, so that a later model cannot change what an earlier one published."""

    @classmethod
    def of(cls, record: RunRecord, sources: Sources) -> Self:
        transcript, run = record.transcript, record.run
        anchors = list(map(Anchor._make, read_rows(transcript, run.id, "anchors")))
        corpus = with_anchors(record.corpus, anchors)
        items = {text: item for item, text in enumerate(corpus.texts)}
        pool, scorer = Pool(len(items), run.settings["tuple_size"]), Scorer.of(run.settings, anchors, corpus)
        for name in ("solo", "verdicts"):
            for seq, status, item, result, _ in transcript.outcomes(sources.get(name, ())):
                scored = Outcome(None, 0, "", status, result, seq=seq)
                pool.enter_solo(items[item["text"]], scored, for_cut=name == "verdicts")
                if scorer.is_direct and not (result or {}).keys() <= set(scorer.screen):
                    pool.end([items[item["text"]]], scored)
        for number, (seq, status, item, result, _) in enumerate(transcript.outcomes(sources["outcomes"])):
            outcome = Outcome(item, number, "", status, result and Verdict.model_validate(result), seq=seq)
            pool.enter(number, item.get("draw", 0), [items[text] for text in item["texts"]], outcome)
        summary = Summary.model_validate(sources["summary"]) if "summary" in sources else None
        scorer = scorer._replace(reader_weights=sources.get("reader_weights"))
        scores = Scores(*np.array(sources["scores"], float)) if "scores" in sources else None
        scorer = without_poor_screen(scorer, pool, summary.screening if summary else None)
        return cls(run, corpus, scorer, pool, summary, scores)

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
    def scores(self) -> Scores:
        return self.published_scores or self.scorer.measure(self.pool)

    @property
    def measured(self) -> tuple[Floats, Floats]:
        return self.scores.values, self.scores.errors

    @cached_property
    def bases(self) -> list[str | None]:
        """Under a screen, what each text's score rests on."""
        scorer, pool = self.scorer, self.pool
        if not scorer.screen:
            return [None] * pool.n_items
        is_asked = (pool.answered > 0) | ~np.isnan(scorer.levels(pool)).all(axis=0)
        is_read = scorer.readings(pool).is_read
        return list(np.where(is_read, np.where(is_asked, "screen and panel", "screen"), "panel").tolist())

    @cached_property
    def trust(self) -> Trust:
        if self.summary and self.summary.trust:
            return self.summary.trust
        # Too few votes may be in for either to mean anything.
        return assess(self.scorer, self.pool, self.scores.fit).model_copy(
            update={"warnings": [], "split_half": None}
        )

    @cached_property
    def contested(self) -> NDArray[np.int64]:
        """The tuples' outcomes: first where the votes differ most, then where they go against the scores."""
        numbers, votes = self.pool.numbered_first_votes()
        count = np.bincount(numbers, minlength=len(self.pool.outcome_by_number))
        differences = np.zeros(len(count))
        for picks in (votes.best, votes.worst):
            (owners, _), alike = np.unique([numbers, picks], axis=1, return_counts=True)
            pairs = np.bincount(owners, alike * (alike - 1), len(count))
            differences += (count * (count - 1) - pairs) / np.maximum(count * (count - 1), 1)
        scores = np.nan_to_num(self.measured[0])
        gaps = scores[votes.best] - scores[votes.worst]
        margins = np.bincount(numbers, gaps, len(count)) / np.maximum(count, 1)
        seqs = np.array(self.pool.outcome_by_number, np.int64)[np.lexsort([margins, -differences])]
        return seqs[seqs > 0]
