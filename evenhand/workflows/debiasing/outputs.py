"""What a debiasing returns, and the file that it writes."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evenhand.protocols.rewriting import Status
from evenhand.runs.layouts import Layout, Sources, write_beside_input
from evenhand.runs.recorded import RunRecord
from evenhand.runs.run import closing_lines
from evenhand.transcript import Spending

_DEBIASED = "debiased.csv"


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
        lines = [f"Of {len(self.rows):,} rows: {tally}."]
        if counts["refused"]:
            lines.append("Refusals stand unless you pass --retry-refused.")
        return "\n".join([*lines, *closing_lines(self.spending, self.problem, self.files)])


def _write(record: RunRecord, sources: Sources, folder: Path) -> list[TextRewrite]:
    """A text that got no result stays as it was."""
    corpus, results = record.corpus, {}
    for _, status, item, result, _ in record.transcript.outcomes(sources["outcomes"]):
        unchanged = item["text"], "refused" if status == "refused" else "failed"
        results[item["text"]] = (result["text"], result["status"]) if result else unchanged
    rows = [
        TextRewrite(text, *results.get(text, (text, "failed" if text.strip() else "unchanged")))
        for text in corpus.row_texts
    ]
    write_beside_input(folder / _DEBIASED, corpus, TextRewrite._fields[1:], (row[1:] for row in rows))
    return rows


LAYOUT = Layout("debias", _write, [_DEBIASED], tables=[_DEBIASED])
