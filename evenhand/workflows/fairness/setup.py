"""The agents around a classifier, as the options choose them."""

import os
from typing import Any

from pydantic import ValidationError

from evenhand.agents.base import Agent
from evenhand.agents.feedback.local_parser import LocalFeedbackParser
from evenhand.agents.feedback.marker import Marked, Marker, Marking
from evenhand.agents.feedback.parser import SHOTS, Feedback, FeedbackParser, Parse
from evenhand.agents.feedback.rationalizer import LLMRationalizer, Rationalizer
from evenhand.config.presets import Chat, choose_chat, local_parser_model
from evenhand.core.errors import UsageError
from evenhand.explainers.rationales.reasons import Manner
from evenhand.protocols.correcting import FeedbackAgents, Person
from evenhand.runs.seats import describe_seat
from evenhand.workflows.options import ChatOptions, ParserOptions

VERSION = 1
"""The workflow version that a chat or a parse records."""


def seat_parser(options: ParserOptions, chat: Chat | None = None) -> Agent[Feedback, Parse]:
    """The user's own parser, a chat model's if they named a model or its examples, or else the default."""
    model, sampling, is_chosen = chat or choose_chat(options.model, options.config, local_parser_model())
    if options.parser:
        return options.parser
    if not is_chosen and options.shots is None:
        return LocalFeedbackParser(marker=options.marker)
    shots = max(SHOTS) if options.shots is None else options.shots
    return FeedbackParser("parser", model, shots=shots, marker=options.marker, **sampling)


def local_agents(parser: Agent[Feedback, Parse], marker: Agent[Marking, Marked]) -> list[object]:
    """The agents that a dry run need not run, since they would only load local models."""
    return [marker, parser] if isinstance(parser, LocalFeedbackParser) else [marker]


class Setup:
    """A classifier, the agents around it, and how corrections are applied unless a move says otherwise."""

    def __init__(self, classifier: str | os.PathLike[str], options: ChatOptions) -> None:
        by_model = options.rationales == "llm"
        own = Rationalizer(classifier, name="predictor" if by_model else "explainer")
        chat = choose_chat(options.model, options.config, local_parser_model())
        marker = options.marker or Marker()
        parser = seat_parser(options.replace(marker=marker), chat)
        explainer = LLMRationalizer("explainer", chat.model, own, **chat.sampling) if by_model else own
        self.design, self._weights = own.design, own.fingerprint
        self.agents = FeedbackAgents(Person("person"), parser, marker, explainer, own.design.attribute)
        self.has_states = own.design.selects and not by_model
        self.manner = self.check_manner(options.pick(Manner.model_fields))

    def check_manner(self, given: dict[str, Any]) -> Manner:
        try:
            manner = Manner(**given)
        except ValidationError:
            raise UsageError('Use an alpha from 0 to 1, and the update "heuristic" or "gradient".') from None
        if manner.update == "gradient" and not self.has_states:
            raise UsageError("These rationales have no hidden states behind them; use the heuristic update.")
        return manner

    async def settings(self) -> dict[str, Any]:
        return {"classifier": self._weights, "agents": [await describe_seat(self.agents.explainer)]}
