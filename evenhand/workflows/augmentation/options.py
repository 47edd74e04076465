"""From the user's choices to the agents that augment."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self, TypedDict

from evenhand.agents.base import Agent
from evenhand.agents.checker import Objections
from evenhand.agents.explainer import AnyExplainer, Text, as_explainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.matcher import Change
from evenhand.agents.rater import Rater
from evenhand.agents.swapping.extractor import Extractor, LLMExtractor
from evenhand.agents.swapping.guard import ExplainerGuard, RefereeGuard
from evenhand.agents.swapping.messages import Alternatives, Keywords, Mentions
from evenhand.agents.swapping.substituter import LLMSubstituter, Substituter
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.workflows.config import Config
from evenhand.workflows.presets import local_chat

Kind = Literal["local", "llm"]


class Options(TypedDict, total=False):
    """What shapes an augmentation."""

    taxonomy: str | os.PathLike[str] | None
    """A TOML file of further categories."""
    categories: Collection[str] | None
    """Swap only these."""
    extractor: Kind | Agent[Text, Keywords] | None
    """By default "llm" when a model or a config is given, and otherwise "local". So is `substituter`."""
    substituter: Kind | Agent[Mentions, Alternatives] | None
    model: Model | None
    config: str | os.PathLike[str] | None
    guard_explainer: AnyExplainer | None
    """Drop the variants on which this explainer changes its verdict."""
    guard_bias: str | None
    """Or those that the chat model rates differently for this kind of bias."""


@dataclass(frozen=True)
class Crew:
    extractor: Agent[Text, Keywords]
    substituter: Agent[Mentions, Alternatives]
    guard: Agent[Change, Objections] | None
    categories: frozenset[str]

    @classmethod
    def of(cls, options: Options) -> Self:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"There is no option {min(unknown)!r}; use {', '.join(Options.__annotations__)}")
        taxonomy = Taxonomy.load(options.get("taxonomy"))
        categories = frozenset(options.get("categories") or taxonomy.subcategories)
        if absent := categories - taxonomy.subcategories.keys():
            raise UsageError(
                f"There is no category {min(absent)!r}; use {', '.join(taxonomy.subcategories)}."
            )

        given, config = options.get("model"), options.get("config")
        if given and config:
            raise UsageError("Give only one of a model and a config.")
        seat = Config.load(config).chat_seat() if config else None
        model, sampling = (seat.model, seat.sampling) if seat else (given, {}) if given else local_chat()
        usual = "llm" if seat or given else "local"
        extractor, substituter = options.get("extractor") or usual, options.get("substituter") or usual
        if any(isinstance(kind, str) and kind not in ("local", "llm") for kind in (extractor, substituter)):
            raise UsageError('An extractor or a substituter is "local", "llm" or an agent.')
        if not isinstance(extractor, Agent):
            extractor = (
                LLMExtractor("extractor", model, taxonomy, **sampling)
                if extractor == "llm"
                else Extractor(taxonomy)
            )
        if not isinstance(substituter, Agent):
            substituter = (
                LLMSubstituter("substituter", model, taxonomy, **sampling)
                if substituter == "llm"
                else Substituter(taxonomy)
            )

        explainer, bias = options.get("guard_explainer"), options.get("guard_bias")
        guard: Agent[Change, Objections] | None = None
        if explainer is not None and bias is not None:
            raise UsageError("Give only one of --guard-explainer and --guard-bias.")
        if explainer is not None:
            guard = ExplainerGuard(as_explainer(explainer))
        elif bias is not None:
            rater = Rater("referee", model, **sampling)
            rater.shareable = True  # A source is rated once for all of its variants.
            guard = RefereeGuard(rater, read_kind(bias))
        return cls(extractor, substituter, guard, categories)
