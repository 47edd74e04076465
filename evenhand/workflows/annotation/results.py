"""What an annotation returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evenhand.workflows.annotation.summary import Summary


class TextScore(NamedTuple):
    """One input row's result. Whatever is unknown is None."""

    text: str
    bias_score: float | None = None
    bias_se: float | None = None
    is_biased: bool | None = None


@dataclass(frozen=True)
class Annotation:
    """Scores, how the run went, and the files that it wrote."""

    scores: list[TextScore] = field(repr=False)
    """One for each input row, in order."""
    summary: Summary
    files: list[Path]

    @property
    def complete(self) -> bool:
        """False when the run was stopped or some tuples failed. Running it again does the rest."""
        return self.summary.complete

    def __str__(self) -> str:
        return f"{self.summary}\nWrote {', '.join(map(str, self.files))}"
