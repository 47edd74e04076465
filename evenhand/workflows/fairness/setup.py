"""The agents around a classifier, as the options choose them."""

import os
from typing import Any

from pydantic import ValidationError

from evenhand.agents.base import Agent
from evenhand.agents.feedback.marker import Marker
from evenhand.agents.feedback.parser import Feedback, FeedbackParser, Parse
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
    model, sampling, _ = chat or choose_chat(options.model, options.config, local_parser_model())
    return options.parser or FeedbackParser(
        "parser", model, shots=options.shots, marker=options.marker, **sampling
    )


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
