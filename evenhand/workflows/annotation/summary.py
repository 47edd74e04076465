"""What an annotation returns: its scores, and its summary, which is also `report.json`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel

from evenhand.core.frames import to_frame
from evenhand.core.messages import UNLESS_EMPTY, UNLESS_NONE
from evenhand.core.text import excerpt
from evenhand.corpus import Table, joined_columns
from evenhand.corpus.labels import LabelReading
from evenhand.runs.run import files_line
from evenhand.runs.spending import dollars, spending_lines
from evenhand.transcript import Spending
from evenhand.workflows.annotation.trust import Trust

_MOST_NAMED = 5

CutMethod = Literal["examples", "share", "zero", "verdicts", "fixed", "references", "earlier", "none"]


def column_name(usual: str, attribute: str) -> str:
    """A column of results as a task has it: `formality_score` for `bias_score`, and so on."""
    stem = "_".join(attribute.lower().replace("-", " ").split())
    if not stem:
        return usual
    special = {"is_biased": f"{stem}_high", "p_biased": "p_high", "share_biased": "share_high"}
    return special.get(usual) or (stem + usual.removeprefix("bias") if usual.startswith("bias_") else usual)


class Interval(BaseModel):
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, low: float, high: float) -> "Interval":
        return cls(value=round(value, 4), low=round(low, 4), high=round(high, 4))

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


class Screening(BaseModel):
    """How a screen of readers did on the texts or tuples that the panel was asked about at random."""

    readers: list[str]
    checked: int
    unit: Literal["texts", "tuples"]
    agreement: Interval
    """How often it gave a text the panel's verdict, or put the panel's most biased text above its least."""
    is_poor: bool
    """It did too badly, so the panel was asked as it would have been without a screen."""
    texts_asked: int
    """How many distinct texts the panel saw."""

    def __str__(self) -> str:
        unit = self.unit.removesuffix("s" * (self.checked == 1))
        few = ", or has too few biased or neutral texts to tell" * (self.unit == "texts")
        asked = f"That is too poor to rely on{few}, so the" if self.is_poor else "The"
        return (
            f"The screen agreed with the panel on {self.agreement} of {self.checked:,} random {unit}. "
            f"{asked} panel was asked about {self.texts_asked:,} texts."
        )


class Cut(BaseModel):
    """The score above which a text counts as biased, and how it was set."""

    method: CutMethod
    explanation: str
    share: float | None = None
    """The share of the texts that lie above it."""
    score: float | None = None
    """None when it could not be set, and `is_biased` is then blank."""
    low: Annotated[float | None, UNLESS_NONE] = None
    """With `high`, its 95% interval, if it was estimated from verdicts or examples."""
    high: Annotated[float | None, UNLESS_NONE] = None
    biased: Annotated[Interval | None, UNLESS_NONE] = None
    """The share of the texts that are biased, allowing for the panel's errors."""

    @property
    def position(self) -> str:
        """Its score in words, with any interval."""
        interval = f" ({self.low:+.2f} to {self.high:+.2f})" if self.low is not None else ""
        return f"{self.score:+.2f}{interval}"


class Drift(BaseModel):
    """How the referees voted when some of an earlier run's tuples were asked again."""

    asked: int
    same_picks: float | None
    """How often a referee made both of its earlier picks again."""
    warnings: list[str]

    def __str__(self) -> str:
        warnings = "".join(f"\nWarning: {warning}" for warning in self.warnings)
        if not self.asked:
            return f"No earlier vote was cast again, so only seats and versions were compared.{warnings}"
        return (
            f"Referees cast {self.asked:,} earlier votes again and made the same picks "
            f"{self.same_picks:.0%} of the time." + (warnings or "\nThere is no sign of drift.")
        )


class Projection(BaseModel):
    """The calls to endpoints that all of a file's distinct texts would take, at a pilot's rate."""

    texts: int
    calls: int
    cost: float | None

    def __str__(self) -> str:
        need = f"about {self.calls:,} calls, cost {dollars(self.cost)}" if self.calls else "no paid call"
        return f"This was a pilot. At its rate, all {self.texts:,} distinct texts take {need}."


class LostText(BaseModel):
    """A text that has no score, because none of its tuples gave a vote."""

    id: str
    text: str
    cause: Literal["refused", "failed", "discarded"]


class Summary(BaseModel):
    format: int = 2
    """From 2, the scores have `p_biased`."""
    run: str
    rows: int
    rows_without_text: int
    rows_scored: int
    rows_biased: int
    conversations: dict[str, int]
    """Tuples, or texts under `direct`, by how they ended: scored, discarded, failed, refused or waiting."""
    incomplete: int
    """Further conversations in which a request failed, and which the next run retries."""
    cut: Cut
    trust: Trust | None
    """None after Ctrl-C."""
    lost_texts: list[LostText]
    spending: list[Spending]
    """Over every run in the folder."""
    last_error: str | None
    stopped: str | None
    """Why the run ended early."""
    between_referees: dict[str, float] = {}
    """With `all_vote`, the Spearman correlation of each two referees' scores."""
    drift: Drift | None = None
    pilot: Projection | None = None
    attribute: Annotated[str, UNLESS_EMPTY] = ""
    """The name of the task, if it was not bias that was judged."""
    screening: Annotated[Screening | None, UNLESS_NONE] = None
    labels_read: Annotated[LabelReading | None, UNLESS_NONE] = None
    """How the file of `--examples` was read."""

    @property
    def complete(self) -> bool:
        """False when running again would do more, or nothing at all was scored."""
        unfinished = self.incomplete or self.conversations.get("failed") or self.conversations.get("waiting")
        return bool(self.rows_scored) and not (self.stopped or unfinished)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        blank = f" ({self.rows_without_text:,} had no text)" if self.rows_without_text else ""
        yield f"Scored {self.rows_scored:,} of {self.rows:,} rows{blank}."
        if self.conversations:
            endings = ", ".join(f"{count:,} {ending}" for ending, count in self.conversations.items())
            yield f"Conversations: {endings}."
        if self.cut.score is None:
            yield f"{column_name('is_biased', self.attribute)} is blank, since {self.cut.explanation}."
        else:
            label = f"High in {self.attribute}" if self.attribute else "Biased"
            yield f"{label}: {self.rows_biased:,} rows, above {self.cut.position}: {self.cut.explanation}."
            if self.cut.biased:
                yield f"Allowing for the panel's errors, {self.cut.biased} of the texts are {label.lower()}."
        if self.screening:
            yield str(self.screening)
        if self.trust:
            yield from trust_lines(self.trust, "most" if self.attribute else "most biased")
        for pair, correlation in self.between_referees.items():
            yield f"  Scores of {pair}: Spearman {correlation:.2f}"
        yield from spending_lines(self.spending)
        yield from map(str, filter(None, (self.drift, self.pilot)))
        yield from self._trouble_lines()

    def _trouble_lines(self) -> Iterator[str]:
        for warning in self.trust.warnings if self.trust else ():
            yield f"Warning: {warning}"
        for lost in self.lost_texts[:_MOST_NAMED]:
            yield f'No score for {excerpt(lost.id)} "{excerpt(lost.text)}": its tuples ended as {lost.cause}.'
        if len(self.lost_texts) > _MOST_NAMED:
            yield f"report.json names {len(self.lost_texts) - _MOST_NAMED:,} more texts without a score."
        if self.conversations.get("refused"):
            yield "Refusals stand unless you pass --retry-refused."
        if self.incomplete:
            yield f"A request failed in {self.incomplete:,} more conversations."
        if self.last_error:
            yield f"Run it again to retry what failed. The last error: {excerpt(self.last_error, 300)}"
        if self.stopped:
            yield self.stopped


def trust_lines(trust: Trust, pick: str = "most biased") -> Iterator[str]:
    def shown(value: float | None, style: str) -> str:
        return "unavailable" if value is None else format(value, style)

    yield f"Reliability: {shown(trust.reliability, '.2f')} (split-half {shown(trust.split_half, '.2f')})."
    if trust.discard_rate or trust.refusal_rate:
        yield f"Discarded {trust.discard_rate:.1%}, refused {trust.refusal_rate:.1%}."
    if trust.agreement is not None:
        yield f"Two referees on one tuple made the same picks {trust.agreement:.0%} of the time."
    for referee in trust.referees:
        places = "/".join(f"{100 * share:.0f}" for share in referee.most_by_position)
        agreement = shown(referee.agreement, ".0%")
        habits = f", agreement with the rest {agreement}, {pick} by position {places}%" * bool(places)
        weight = [] if referee.weight is None else [f"weight {referee.weight:.2f}"]
        votes = [f"{referee.votes:,} votes{habits}"] if referee.votes else [] if weight else ["0 votes"]
        yield f"  {referee.name}: {', '.join(weight + votes)}"


class TextScore(NamedTuple):
    """One input row's result. Whatever is unknown is None."""

    text: str
    bias_score: float | None = None
    bias_se: float | None = None
    is_biased: bool | None = None
    p_biased: float | None = None
    """The chance that the text is above the cut."""
    score_basis: str | None = None
    """Under a screen, what the score rests on: "screen", "panel" or "screen and panel"."""


def score_columns(summary: Summary | None) -> list[str]:
    """The fields of `TextScore` that a run's tables have."""
    count = 4 if summary is None or summary.format == 1 else 6 if summary.screening else 5
    return list(TextScore._fields[1:count])


@dataclass(frozen=True)
class Annotation:
    """Scores, how the run went, and the files that it wrote."""

    scores: list[TextScore] = field(repr=False)
    """One for each input row, in order."""
    summary: Summary
    files: list[Path]
    table: Table | None = field(default=None, repr=False, compare=False)
    """The input."""

    @property
    def complete(self) -> bool:
        """False when the run was stopped or some tuples failed. Running it again does the rest."""
        return self.summary.complete

    def to_pandas(self) -> Any:
        """A row for each input row: its columns, as text, and then the columns of `scores.csv`."""
        ours = [column_name(name, self.summary.attribute) for name in score_columns(self.summary)]
        table = self.table or Table(["text"], [[score.text] for score in self.scores], "")
        rows = ([*row, *score[1 : len(ours) + 1]] for row, score in zip(table.rows, self.scores, strict=True))
        kinds = dict(zip(ours, (float, float, "boolean", float), strict=False))
        return to_frame(rows, joined_columns(table.columns, ours)).astype(kinds)

    def __str__(self) -> str:
        return f"{self.summary}\n{files_line(self.files)}"
