"""The options of an augmentation, and the agents that they choose."""

import os
from collections.abc import Collection
from typing import Literal, NamedTuple, Self

from evenhand.agents.base import Agent
from evenhand.agents.explainer import AnyExplainer, Text, as_explainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.panel.rater import Rater
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.swapping.extractor import KeywordExtractor, LLMExtractor
from evenhand.agents.swapping.guard import ExplainerGuard, RefereeGuard
from evenhand.agents.swapping.messages import Alternatives, Keywords, Mentions
from evenhand.agents.swapping.substituter import LLMSubstituter, Substituter
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.config.chat import choose_chat
from evenhand.core.errors import UsageError
from evenhand.runs.options import ModelOptions, RunOptions

Kind = Literal["local", "llm"]


class Options(RunOptions, ModelOptions, total=False):
    """What shapes an augmentation."""

    label_column: str | None
    """The words in it are never swapped."""
    protected_column: str | None
    """A column, such as gender, that should follow the swaps."""
    variants: int
    """At most this many of each text. By default, 3."""
    seed: int
    taxonomy: str | os.PathLike[str] | None
    """A TOML file of further categories."""
    categories: Collection[str] | None
    """Swap only these."""
    extractor: Kind | Agent[Text, Keywords] | None
    """By default "llm" when a model or a config is given, and otherwise "local". So is `substituter`."""
    substituter: Kind | Agent[Mentions, Alternatives] | None
    guard_explainer: AnyExplainer | None
    """Drop the variants on which this explainer changes its verdict."""
    guard_bias: str | None
    """Or those that the chat model rates differently for this kind of bias."""


class SwapAgents(NamedTuple):
    """The agents that augment, and the categories that they swap."""

    extractor: Agent[Text, Keywords]
    substituter: Agent[Mentions, Alternatives]
    guard: Agent[Change, Objections] | None
    categories: frozenset[str]

    @classmethod
    def of(cls, options: Options) -> Self:
        taxonomy = Taxonomy.load(options.get("taxonomy"))
        chosen = options.get("categories") or taxonomy.subcategories
        categories = frozenset([chosen] if isinstance(chosen, str) else chosen)
        if absent := categories - taxonomy.subcategories.keys():
            raise UsageError(
                f"There is no category {min(absent)!r}; use {', '.join(taxonomy.subcategories)}."
            )

        model, sampling, is_chosen = choose_chat(options.get("model"), options.get("config"))
        usual = "llm" if is_chosen else "local"
        extractor, substituter = options.get("extractor") or usual, options.get("substituter") or usual
        if any(isinstance(kind, str) and kind not in ("local", "llm") for kind in (extractor, substituter)):
            raise UsageError('An extractor or a substituter is "local", "llm" or an agent.')
        if extractor == "llm":
            extractor = LLMExtractor("extractor", model, taxonomy, **sampling)
        if substituter == "llm":
            substituter = LLMSubstituter("substituter", model, taxonomy, **sampling)
        extractor = KeywordExtractor(taxonomy) if isinstance(extractor, str) else extractor
        substituter = Substituter(taxonomy) if isinstance(substituter, str) else substituter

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
