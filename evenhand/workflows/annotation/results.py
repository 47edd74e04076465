"""What an annotation gives back, and the files that it writes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evenhand.corpus import joined_columns, write_table
from evenhand.scaling import count_scores
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.ledger import Ledger
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.scoring import write_judgements


class TextScore(NamedTuple):
    """One input row's result. Whatever is unknown is None."""

    text: str
    bias_score: float | None = None
    bias_se: float | None = None
    is_biased: bool | None = None


@dataclass(frozen=True)
class Annotation:
    scores: list[TextScore] = field(repr=False)
    """One for each input row, in order."""
    tuples: Mapping[str, int]
    files: list[Path]
    stopped: str | None

    @property
    def complete(self) -> bool:
        return not (self.stopped or self.tuples.get("failed") or self.tuples.get("waiting"))

    def __str__(self) -> str:
        scored = sum(row.bias_score is not None for row in self.scores)
        tuples = ", ".join(f"{count:,} {ending}" for ending, count in sorted(self.tuples.items()))
        lines = [f"Scored {scored:,} of {len(self.scores):,} rows. Tuples: {tuples}.", self.stopped]
        return "\n".join([*filter(None, lines), *(f"Wrote {path}" for path in self.files)])


def conclude(plan: Plan, ledger: Ledger, folder: Path, stopped: str | None) -> Annotation:
    corpus, judgements = plan.corpus, ledger.counted()
    by_item = [
        TextScore(text) if math.isnan(score) else TextScore(text, round(score, 4), None, score > 0)
        for text, score in zip(corpus.texts, count_scores(judgements).tolist(), strict=True)
    ]
    scores = [TextScore("") if item is None else by_item[item] for item in corpus.items]
    rows = ([*row, *score[1:]] for row, score in zip(corpus.table.rows, scores, strict=True))
    write_table(folder / "scores.csv", joined_columns(corpus.table.columns, TextScore._fields[1:]), rows)
    write_judgements(folder / "judgements.csv", corpus.ids, judgements, ledger.referees)
    files = [folder / name for name in ("scores.csv", "judgements.csv", FILE_NAME)]
    return Annotation(scores, dict(ledger.endings), files, stopped)
