"""The options of a dialogue with a classifier, and the agents that they choose."""

import os
from typing import Any, Literal

from pydantic import ValidationError

from evenhand.agents.base import Agent
from evenhand.agents.feedback.marker import Marked, Marker, Marking
from evenhand.agents.feedback.parser import Feedback, FeedbackParser, Parse
from evenhand.agents.feedback.rationalizer import LLMRationalizer, Rationalizer
from evenhand.config.presets import Chat, choose_chat, local_parser_model
from evenhand.core.errors import UsageError
from evenhand.explainers.rationales.reasons import Manner, Update
from evenhand.protocols.correcting import FeedbackAgents, Person
from evenhand.runs.options import ModelOptions
from evenhand.runs.seats import describe_seat

FOLDER = "runs/fair"


class ParserOptions(ModelOptions, total=False):
    shots: int
    """Examples that the parser is shown: 5, 10 or, by default, 20."""
    marker: Agent[Marking, Marked] | None
    parser: Agent[Feedback, Parse] | None


class Options(ParserOptions, total=False):
    rationales: Literal["lstm", "llm"]
    """Who picks the words: the classifier's own extractors, or the chat model."""
    update: Update
    alpha: float
    """The share of its old bias score that a marked word keeps. By default, 0.2."""
    constrained: bool
    """Corrections may not change the prediction."""


def seat_parser(options: ParserOptions, chat: Chat | None = None) -> Agent[Feedback, Parse]:
    model, sampling, _ = chat or choose_chat(
        options.get("model"), options.get("config"), local_parser_model()
    )
    return options.get("parser") or FeedbackParser(
        "parser", model, shots=options.get("shots", 20), marker=options.get("marker"), **sampling
    )


class Setup:
    """A classifier, the agents around it, and how corrections are applied unless a move says otherwise."""

    def __init__(self, classifier: str | os.PathLike[str], options: Options) -> None:
        by_model = options.get("rationales", "lstm") != "lstm"
        if by_model and options["rationales"] != "llm":
            raise UsageError('Rationales are picked by "lstm" or "llm".')
        own = Rationalizer(classifier, name="predictor" if by_model else "explainer")
        chat = choose_chat(options.get("model"), options.get("config"), local_parser_model())
        marker = options["marker"] = options.get("marker") or Marker()
        parser = seat_parser(options, chat)
        explainer = LLMRationalizer("explainer", chat.model, own, **chat.sampling) if by_model else own
        self.design, self._weights = own.design, own.fingerprint
        self.agents = FeedbackAgents(Person("person"), parser, marker, explainer, own.design.attribute)
        self.has_states = own.design.selects and not by_model
        given = {key: value for key, value in options.items() if key in Manner.model_fields}
        self.manner = self.check_manner(given)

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
