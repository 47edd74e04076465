"""Who sits on an annotation, and the shape of a protocol for them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from evenhand.agents.autogen import AutoGenAgent
from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.llm import LLMAgent
from evenhand.agents.panel.judge import Hearing, Judge, LLMJudge, RuleJudge, Ruling
from evenhand.agents.panel.rater import Rater
from evenhand.agents.panel.reader import ReadingReferee
from evenhand.agents.panel.referee import ComparingReferee, Lineup, Referee, Vote
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.explainers.words import Explanation
from evenhand.protocols.engine import Conversation


@dataclass(frozen=True)
class Panel:
    """Who sits on an annotation."""

    referees: Sequence[Referee]
    judge: Judge = field(default_factory=lambda: RuleJudge("judge"))
    explainer: Agent[Text, Explanation] | None = None
    """Gives evidence in a debate."""

    def __post_init__(self) -> None:
        if not self.referees:
            raise UsageError("A panel needs at least one referee.")
        for referee in self.referees:
            if not issubclass(Lineup, referee.request_type) or not issubclass(referee.reply_type, Vote):
                raise UsageError(f"{referee.name} cannot be a referee; it must be an `Agent[Lineup, Vote]`.")
        if not issubclass(Hearing, self.judge.request_type) or not issubclass(self.judge.reply_type, Ruling):
            raise UsageError(
                f"{self.judge.name} cannot be the judge; it must be an `Agent[Hearing, Ruling]`."
            )
        names = [self.judge.name, *(referee.name for referee in self.referees)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"Two seats on the panel are named {twice[0]}; give each its own name.")

    @classmethod
    def of(cls, model: Model, **sampling: Any) -> Self:
        """Three comparing referees and a judge, all on one chat model."""
        referees = [ComparingReferee(f"referee_{number}", model, **sampling) for number in (1, 2, 3)]
        return cls(referees, LLMJudge("judge", model, **sampling))

    @property
    def readers(self) -> list[ReadingReferee]:
        return [referee for referee in self.referees if isinstance(referee, ReadingReferee)]

    @property
    def comparers(self) -> list[Referee]:
        return [referee for referee in self.referees if not isinstance(referee, ReadingReferee)]

    @property
    def chat_referees(self) -> list[Referee]:
        return [referee for referee in self.comparers if isinstance(referee, LLMAgent | AutoGenAgent)]

    @cached_property
    def raters(self) -> list[Rater]:
        """Each chat referee's model, in the role of rating one text alone.

        Seats that share a model and its settings would be one opinion heard twice, so they make one rater.
        """
        roles = [seat.role if isinstance(seat, AutoGenAgent) else seat for seat in self.comparers]
        raters: dict[tuple[int, str], Rater] = {}
        for role in roles:
            if isinstance(role, LLMAgent):
                raters.setdefault(
                    (id(role.model), repr(role.sampling)), Rater(role.name, role.model, **role.sampling)
                )
        return list(raters.values())


AnnotationProtocol = Callable[[Conversation, Lineup, Panel], Awaitable[Sequence[Vote | Ruling]]]
"""Takes a tuple and the panel, and returns the votes that should count. None at all discards the tuple."""
