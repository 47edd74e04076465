"""What a debiasing gives back, and the file that it leaves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, joined_columns, write_table
from evenhand.protocols.rewriting import Debiased, Status
from evenhand.runs.folders import OUTPUTS
from evenhand.runs.spending import spending_lines
from evenhand.transcript import Spending

[DEBIASED] = OUTPUTS["debias"]


class TextRewrite(NamedTuple):
    """One input row's result."""

    text: str
    debiased_text: str
    status: Status


@dataclass(frozen=True)
class Debiasing:
    """Rewrites, and how the run went."""

    rows: list[TextRewrite] = field(repr=False)
    """One for each input row, in order."""
    spending: list[Spending] = field(repr=False)
    problem: str | None
    """Why it is incomplete."""
    stopped: str | None
    """Why the run ended early."""
    files: list[Path]

    @property
    def complete(self) -> bool:
        """False when some texts failed or were not reached. Running it again does the rest."""
        return all(row.status != "failed" for row in self.rows)

    def __str__(self) -> str:
        counts = Counter(row.status for row in self.rows)
        tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        lines = [f"Of {len(self.rows):,} rows: {tally}.", *spending_lines(self.spending)]
        if counts["refused"]:
            lines.append("Refusals stand unless you pass --retry-refused.")
        if self.problem:
            lines.append(f"Run it again to retry what failed. {excerpt(self.problem, 400)}")
        return "\n".join([*lines, f"Wrote {', '.join(map(str, self.files))}"])


def left_as_it_was(text: str, ending: str) -> Debiased:
    """For a conversation that ended with no result."""
    return Debiased(text=text, status="refused" if ending == "refused" else "failed")


def by_row(corpus: Corpus, results: Mapping[str, Debiased]) -> list[TextRewrite]:
    """A text with no result has failed, and stays as it was."""
    rows = []
    for text in corpus.table.column(corpus.text_column):
        result = results.get(text) or Debiased(text=text, status="failed" if text.strip() else "unchanged")
        rows.append(TextRewrite(text, result.text, result.status))
    return rows


def write_rewrites(folder: Path, corpus: Corpus, rows: Sequence[TextRewrite]) -> None:
    joined = ([*row, *rewrite[1:]] for row, rewrite in zip(corpus.table.rows, rows, strict=True))
    write_table(folder / DEBIASED, joined_columns(corpus.table.columns, TextRewrite._fields[1:]), joined)
