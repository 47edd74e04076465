"""How a run went: `report.json`, and the same in words."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from evenhand.core.text import excerpt
from evenhand.transcript import Spending

_MOST_NAMED = 5


class LostText(BaseModel):
    """A text that has no score, because no tuple that held it was answered."""

    id: str
    text: str
    refused: bool


class Summary(BaseModel):
    format: int = 1
    run: str = Field(pattern=r"^[0-9a-f]+$")
    rows: int
    rows_without_text: int
    rows_scored: int
    tuples: dict[str, int]
    """Counted by how they ended: scored, discarded, failed, refused or waiting."""
    lost_texts: list[LostText]
    spending: list[Spending]
    """Over every run in the folder."""
    last_error: str | None
    stopped: str | None
    """Why the run ended early."""

    @property
    def complete(self) -> bool:
        """False when running again would do more."""
        return not (self.stopped or self.tuples.get("failed") or self.tuples.get("waiting"))

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        blank = f" ({self.rows_without_text:,} had no text)" if self.rows_without_text else ""
        yield f"Scored {self.rows_scored:,} of {self.rows:,} rows{blank}."
        if self.tuples:
            yield "Tuples: " + ", ".join(f"{count:,} {ending}" for ending, count in self.tuples.items()) + "."
        for line in self.spending:
            tokens = f"{line.usage.input:,} tokens in and {line.usage.output:,} out"
            tokens += " (in part estimated)" if line.usage.estimated else ""
            price = f"cost {dollars(line.cost)}" if line.metered else "free"
            yield f"  {line.agent} on {line.model}: {line.calls:,} calls, {tokens}, {price}"
        if costs := [line.cost for line in self.spending if line.metered]:
            yield f"Total cost: {dollars(None if None in costs else sum(filter(None, costs)))}."
        for lost in self.lost_texts[:_MOST_NAMED]:
            why = "was refused" if lost.refused else "failed"
            yield f'No score for {excerpt(lost.id)} "{excerpt(lost.text)}": every tuple that held it {why}.'
        if len(self.lost_texts) > _MOST_NAMED:
            yield f"report.json names {len(self.lost_texts) - _MOST_NAMED:,} more texts without a score."
        if self.tuples.get("refused"):
            yield "Refusals stand unless you pass --retry-refused."
        if self.tuples.get("failed"):
            yield f"Run it again to retry what failed. The last error: {excerpt(self.last_error or '', 300)}"
        if self.stopped:
            yield self.stopped


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"
