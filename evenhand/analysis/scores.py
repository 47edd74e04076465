"""The value that a run published for each of its texts."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.audit import Audit
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, read_table
from evenhand.runs.outputs import file_digest
from evenhand.runs.recorded import RunRecord
from evenhand.scaling import Floats
from evenhand.transcript import Transcript
from evenhand.transcript.records import RecordedRun
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Summary, column_name, score_columns


@dataclass(frozen=True)
class Scores:
    """A run's published scores, without the votes behind them, which take far longer to read."""

    run: RecordedRun
    corpus: Corpus
    summary: Summary
    values: Floats
    """For each text, or NaN."""
    chances: Floats | None = None
    """Each text's `p_biased`, or NaN. None if the run has none."""

    @property
    def cut(self) -> float | None:
        return self.summary.cut.score

    @classmethod
    def read(cls, audit: Audit) -> Self:
        """From `scores.csv` if it is still as it was written, and otherwise from the votes."""
        with audit.reading():
            with suppress(OSError, UsageError):
                if found := cls._from_file(audit.transcript):
                    return found
            study = Study.published(audit.transcript)[0]
        assert study.summary
        return cls(study.run, study.corpus, study.summary, study.measured[0], _if_any(study.scores.chances))

    @classmethod
    def _from_file(cls, transcript: Transcript) -> Self | None:
        path, conclusion = transcript.path.with_name(SCORES), transcript.conclusion("annotate")
        outputs = transcript.outputs("annotate")
        record = conclusion and RunRecord.read(transcript, conclusion.run)
        if not (conclusion and outputs and record and outputs.files.get(SCORES) == file_digest(path)):
            return None
        summary, corpus = Summary.model_validate(conclusion.sources["summary"]), record.corpus
        table = read_table(path)
        if len(table.rows) != len(corpus.items):  # Rows that are wholly blank are not read back.
            return None

        def numbers(name: str) -> Floats:
            by_item = dict(zip(corpus.items, table.column(column_name(name, summary.attribute)), strict=True))
            return np.array([float(by_item.get(n) or "nan") for n in range(len(corpus.texts))])

        chances = _if_any(numbers("p_biased")) if "p_biased" in score_columns(summary) else None
        return cls(record.run, corpus, summary, numbers("bias_score"), chances)


def _if_any(values: Floats) -> Floats | None:
    return None if np.isnan(values).all() else values
