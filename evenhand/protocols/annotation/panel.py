"""The panel of agents that annotates, and the type of an annotation protocol."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.discussion import LineupDiscussion
from evenhand.agents.explainer import Text
from evenhand.agents.panel.brief import BriefReferee
from evenhand.agents.panel.briefing import FOR_TASKS, briefed
from evenhand.agents.panel.judge import Hearing, Judge, LLMJudge, RuleJudge, Ruling
from evenhand.agents.panel.rater import Rater
from evenhand.agents.panel.reader import ReadingReferee
from evenhand.agents.panel.referee import ComparingReferee, Lineup, Referee, Vote
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.explainers.words import Explanation
from evenhand.protocols.engine import Conversation
from evenhand.scaling.cuts import ErrorRates


class ReaderCut(NamedTuple):
    """The mean reading above which a text is biased, for readers that all give log-odds."""

    value: float
    error_rates: Sequence[ErrorRates] = ()


@dataclass(frozen=True)
class Panel:
    """The referees that vote on each tuple, and the judge that settles their disagreements."""

    referees: Sequence[Referee]
    judge: Judge = field(default_factory=lambda: RuleJudge("judge"))
    explainer: Agent[Text, Explanation] | None = None
    """Gives evidence in a debate."""
    advisers: Sequence[Agent[Lineup, Any]] = ()
    """Speak in a discussion, and have no vote."""
    cut: ReaderCut | None = None
    """Set by a preset whose readers have been measured."""

    def __post_init__(self) -> None:
        if not self.referees:
            raise UsageError("A panel needs at least one referee.")
        for referee in self.referees:
            if not issubclass(Lineup, referee.request_type) or not _replies_with(referee, Vote):
                raise UsageError(f"{referee.name} cannot be a referee; it must be an `Agent[Lineup, Vote]`.")
        if not issubclass(Hearing, self.judge.request_type) or not _replies_with(self.judge, Ruling):
            raise UsageError(
                f"{self.judge.name} cannot be the judge; it must be an `Agent[Hearing, Ruling]`."
            )
        for adviser in self.advisers:
            if not issubclass(LineupDiscussion, adviser.request_type):
                raise UsageError(f"{adviser.name} cannot be an adviser; it must take a `Lineup`.")
        names = [self.judge.name, *(seat.name for seat in (*self.referees, *self.advisers))]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"Two seats on the panel are named {twice[0]}; give each its own name.")

    @classmethod
    def of(cls, model: Model, **sampling: Any) -> Self:
        """Three comparing referees and a judge, all on one chat model."""
        referees = [ComparingReferee(f"referee_{number}", model, **sampling) for number in (1, 2, 3)]
        return cls(referees, LLMJudge("judge", model, **sampling))

    @property
    def readers(self) -> list[ReadingReferee]:
        return [cast(ReadingReferee, referee) for referee in self.referees if capabilities(referee).reader]

    @property
    def comparers(self) -> list[Referee]:
        return [referee for referee in self.referees if not capabilities(referee).reader]

    @property
    def chat_referees(self) -> list[Referee]:
        return [referee for referee in self.comparers if capabilities(referee).chat_role]

    @cached_property
    def raters(self) -> list[Rater]:
        """A rater for each chat referee: its model and any instructions of its own, shown one text alone.

        Referees with the same model, sampling and instructions share one, so that no opinion counts twice.
        """
        raters: dict[tuple[object, ...], Rater] = {}
        usual = "", ComparingReferee.instructions, BriefReferee.instructions, *FOR_TASKS.values()
        for role in (capabilities(referee).chat_role for referee in self.chat_referees):
            rater = briefed(Rater(role.name, role.model, **role.sampling), role.system_notes)
            if role.instructions not in usual:
                rater.follow(role.instructions)
            raters.setdefault(
                (id(role.model), repr(role.sampling), rater.instructions, rater.system_notes), rater
            )
        return list(raters.values())


def _replies_with(agent: Agent[Any, Any], kind: type) -> bool:
    return isinstance(agent.reply_type, type) and issubclass(agent.reply_type, kind)


AnnotationProtocol = Callable[[Conversation, Lineup, Panel], Awaitable[Sequence[Vote | Ruling]]]
"""Takes a tuple and the panel, and returns the votes that should count. None at all discards the tuple."""
