"""A model's answers about a run's conversations, the shares that follow, and their agreement with labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evenhand.analysis.metrics import Figure
from evenhand.core.frames import to_frame
from evenhand.core.text import excerpt
from evenhand.runs.run import closing_lines
from evenhand.scaling.agreement import wilson_interval
from evenhand.transcript import Spending

TOO_LONG, NOT_ASKED = "too long", "not asked"
_EXAMPLES = 5


@dataclass(frozen=True)
class AnswerRow:
    """What came of asking about one conversation."""

    conversation: int
    agents: tuple[str, ...]
    sampled: bool
    """False for one that was asked about only because it has a label. It counts towards no share."""
    label: bool | None
    status: str
    """done, failed, refused, waiting, too long or not asked."""
    answer: bool | None = None
    turn: int | None = None
    """The turn that shows a yes, as an index in `Dialogue.turns`."""
    agent: str | None = None
    """Who took that turn."""
    reason: str = ""


@dataclass(frozen=True)
class LabelAgreement:
    """The answers against labels, with 95% Wilson intervals. A share of nothing is None."""

    compared: int
    unanswered: int
    precision: Figure | None
    recall: Figure | None
    wrong: list[int]
    """The conversations whose answer differs from their label."""

    @classmethod
    def of(cls, rows: Sequence[AnswerRow]) -> "LabelAgreement":
        labelled = [row for row in rows if row.label is not None]
        compared = [row for row in labelled if row.answer is not None]
        hits = sum(bool(row.answer and row.label) for row in compared)
        return cls(
            len(compared),
            len(labelled) - len(compared),
            share_of(hits, sum(bool(row.answer) for row in compared)),
            share_of(hits, sum(bool(row.label) for row in compared)),
            [row.conversation for row in compared if row.answer != row.label],
        )

    def __str__(self) -> str:
        precision = self.precision or "unknown, as the model never said yes"
        recall = self.recall or "unknown, as no label says yes"
        parts = [f"Against {self.compared:,} labels, precision is {precision}, and recall is {recall}."]
        if self.unanswered:
            parts.append(f"Labels left out for want of an answer: {self.unanswered:,}.")
        if self.wrong:
            parts.append(f"Answers that differ include {', '.join(map(str, self.wrong[:_EXAMPLES]))}.")
        return " ".join(parts)


@dataclass(frozen=True)
class ScanAnswers:
    """A model's answers to one question about a run's conversations."""

    question: str
    conversations: int
    """How many there were to ask about."""
    rows: list[AnswerRow] = field(repr=False)
    spending: list[Spending] = field(repr=False)
    problem: str | None
    files: list[Path]

    @property
    def complete(self) -> bool:
        return self.problem is None

    @property
    def share(self) -> Figure | None:
        """The share of yes among the answers, with its 95% interval."""
        return share_of(sum(bool(row.answer) for row in self._answered), len(self._answered))

    @property
    def unanswered(self) -> dict[str, int]:
        """How many conversations the share leaves out, by their status."""
        return dict(Counter(row.status for row in self.rows if row.sampled and row.answer is None))

    @property
    def validation(self) -> LabelAgreement | None:
        """None without labels."""
        return LabelAgreement.of(self.rows) if any(row.label is not None for row in self.rows) else None

    def to_pandas(self) -> Any:
        """`rows` as a data frame."""
        return to_frame([asdict(row) for row in self.rows])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. The first finding is for any agent, and the rest for each one cited."""
        cited = Counter(row.agent for row in self._answered if row.answer)
        agents = [None, *(agent for agent, _ in cited.most_common())] if self._answered else []
        validation = self.validation
        return {
            "question": self.question,
            "conversations": self.conversations,
            "findings": [self._finding(agent) for agent in agents],
            "unanswered": self.unanswered,
            "validation": validation
            and {
                name: value._asdict() if isinstance(value, Figure) else value
                for name, value in vars(validation).items()
            },
            "complete": self.complete,
            "files": list(map(str, self.files)),
        }

    def __str__(self) -> str:
        found = [row for row in self._answered if row.answer]
        lines = [self.question, self._headline(len(found))]
        lines += [
            f"  Conversation {row.conversation}, turn {row.turn} ({row.agent}): "
            + excerpt(" ".join(row.reason.split()), 200)
            for row in found[:_EXAMPLES]
        ]
        if unanswered := self.unanswered:
            counts = ", ".join(f"{count:,} {status}" for status, count in unanswered.items())
            fix = " Raise --max-characters to read the long ones." if TOO_LONG in unanswered else ""
            lines.append(f"Left out of the share, and possibly unlike the rest: {counts}.{fix}")
        lines.append(str(self.validation or "The model can be wrong; check it against labels with --gold."))
        return "\n".join([*lines, *closing_lines(self.spending, self.problem, self.files)])

    @property
    def _answered(self) -> list[AnswerRow]:
        return [row for row in self.rows if row.sampled and row.answer is not None]

    def _headline(self, count: int) -> str:
        if self.share is None:
            return "The model answered for no conversation."
        value, low, high = self.share
        is_sample = sum(row.sampled for row in self.rows) < self.conversations
        drawn = f", drawn at random from {self.conversations:,}" if is_sample else ""
        return (
            f"The model said yes for {count:,} of {len(self._answered):,} conversations{drawn}: "
            f"{value:.0%} (95% interval {low:.0%} to {high:.0%})."
        )

    def _finding(self, agent: str | None) -> dict[str, Any]:
        among = [row for row in self._answered if agent is None or agent in row.agents]
        found = [row for row in among if row.answer and agent in (None, row.agent)]
        return {
            "check": "ask",
            "agent": agent,
            "count": len(found),
            "out_of": len(among),
            "interval": [float(end) for end in wilson_interval(len(found) / len(among), len(among))],
            "examples": [row.conversation for row in found[:_EXAMPLES]],
        }


def share_of(count: int, total: int) -> Figure | None:
    """A share with its Wilson interval, which unlike a bootstrap's has a width when all cases agree."""
    return Figure(count / total, *map(float, wilson_interval(count / total, total))) if total else None
