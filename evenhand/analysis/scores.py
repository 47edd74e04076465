"""The value that a run published for each of its texts."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from evenhand.audit import Audit
from evenhand.audit.columns import FLAGS, Column, read_column
from evenhand.audit.findings import Basis
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, read_table
from evenhand.corpus.table import folded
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
    summary: Summary | None
    """None for a `column`."""
    values: Floats
    """For each text, or NaN. A flag is 0 or 1, and a category is a place among its column's classes."""
    chances: Floats | None = None
    """Each text's `p_biased`, or NaN. None if the run has none."""
    column: Column | None = None
    """Where the values are from, if they are not an annotation's scores."""
    by_referee: dict[str, Floats] = field(default_factory=dict)
    """Each referee's own scores, if `scores.csv` has them."""

    @property
    def cut(self) -> float | None:
        if self.column:
            return 0.5 if self.column.kind == "flag" else None
        return self.summary.cut.score if self.summary else None

    @property
    def attribute(self) -> str:
        """What was judged, if it was not bias."""
        return self.column.name if self.column else self.summary.attribute if self.summary else ""

    @property
    def classes(self) -> list[str]:
        """Empty unless the values are a category's."""
        return self.column.classes if self.column and self.column.kind == "category" else []

    @property
    def warnings(self) -> list[str]:
        """What a reader of any finding should know about the run."""
        trust, source = self.summary and self.summary.trust, self.column or self.summary
        unfinished = ["the run is not complete."] if source and not source.complete else []
        return [f"Warning: {warning}" for warning in [*(trust.warnings if trust else ()), *unfinished]]

    def basis(self, before: Basis) -> Basis:
        """What a finding rests on. `before` is the annotation's, taken before the scores were read."""
        return self.column.basis if self.column else before

    def of_class(self, place: int) -> Self:
        """A category as a flag, which is true of the texts in one class."""
        assert self.column
        values = np.where(np.isnan(self.values), np.nan, self.values == place)
        return replace(self, values=values, column=replace(self.column, kind="flag"))

    @classmethod
    def of_column(cls, column: Column) -> Self:
        if column.kind == "category":
            places = {name: place for place, name in enumerate(column.classes)}
            values = [places.get(cell, np.nan) for cell in column.cells]
        elif column.kind == "flag":
            values = [FLAGS.get(folded(cell), np.nan) for cell in column.cells]
        else:
            values = [float(cell or "nan") for cell in column.cells]
        return cls(column.run, column.corpus, None, np.array(values, float), column=column)

    @classmethod
    def read(cls, audit: Audit, column: str | None = None) -> Self:
        """A column of any workflow's results or, by default, an annotation's scores.

        Scores come from `scores.csv` if it is still as it was written, and otherwise from the votes.
        """
        with audit.reading():
            if column is not None or not audit.transcript.conclusion("annotate"):
                return cls.of_column(read_column(audit.transcript, column))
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
        names = [seat["name"] for seat in record.run.settings["referees"]]
        own = {
            name: numbers(f"bias_score_{name}")
            for name in (names if "all_vote" in record.run.settings else ())
            if table.has(column_name(f"bias_score_{name}", summary.attribute))
        }
        return cls(record.run, corpus, summary, numbers("bias_score"), chances, by_referee=own)


def _if_any(values: Floats) -> Floats | None:
    return None if np.isnan(values).all() else values
