"""A run's published scores, without the votes behind them, which take far longer to read."""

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
from evenhand.workflows.annotation.summary import Summary, column_name


@dataclass(frozen=True)
class Scores:
    run: RecordedRun
    corpus: Corpus
    summary: Summary
    values: Floats
    """For each text, or NaN."""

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
        return cls(study.run, study.corpus, study.summary, study.measured[0])

    @classmethod
    def _from_file(cls, transcript: Transcript) -> Self | None:
        path, conclusion = transcript.path.with_name(SCORES), transcript.conclusion("annotate")
        outputs, record = (
            transcript.outputs("annotate"),
            conclusion and RunRecord.read(transcript, conclusion.run),
        )
        if not (conclusion and outputs and record and outputs.files.get(SCORES) == file_digest(path)):
            return None
        summary, corpus = Summary.model_validate(conclusion.sources["summary"]), record.corpus
        cells = read_table(path).column(column_name("bias_score", summary.attribute))
        if len(cells) != len(corpus.items):  # Rows that are wholly blank are not read back.
            return None
        by_item = dict(zip(corpus.items, cells, strict=True))
        return cls(
            record.run,
            corpus,
            summary,
            np.array([float(by_item[n] or "nan") for n in range(len(corpus.texts))]),
        )
