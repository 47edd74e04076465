"""The augmentation workflow: find who is mentioned, compose variants, and have a guard check them."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, Unpack

from evenhand.agents.base import Agent
from evenhand.agents.explainer import AnyExplainer, Text, as_explainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.panel.rater import Rater
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.swapping.checker import SwapChecker
from evenhand.agents.swapping.extractor import KeywordExtractor, LLMExtractor
from evenhand.agents.swapping.guard import ExplainerGuard, RefereeGuard
from evenhand.agents.swapping.messages import Alternatives, Keywords, Mentions, Slot, Slots
from evenhand.agents.swapping.spotting import Spotter
from evenhand.agents.swapping.substituter import LLMSubstituter, Substituter
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.config.presets import choose_chat
from evenhand.core.errors import UsageError
from evenhand.corpus import Source
from evenhand.protocols.engine import Conversation
from evenhand.protocols.swapping import find_slots, with_other_categories
from evenhand.runs.dry_run import simulate_stages
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import ModelOptions, RunOptions, check_keywords
from evenhand.runs.run import Run
from evenhand.runs.seats import describe_seat
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.augmentation.outputs import LAYOUT, Augmentation, compose_all
from evenhand.workflows.estimating import TypicalReplies

Kind = Literal["local", "llm"]


class Options(RunOptions, ModelOptions, total=False):
    """The options of `augment`."""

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
    across: Collection[str] | None
    """Categories that the texts seldom mention, whose groups also replace those of the others."""
    extractor: Kind | Agent[Text, Keywords] | None
    """By default "llm" when a model or a config is given, and otherwise "local". So is `substituter`."""
    substituter: Kind | Agent[Mentions, Alternatives] | None
    checker: Agent[Slots, Slots] | None
    """It takes out the swaps that would make a wrong sentence. By default, a `SwapChecker`."""
    guard_explainer: AnyExplainer | None
    """Drop the variants on which this explainer changes its verdict."""
    guard_bias: str | None
    """Or those that the chat model rates differently for this kind of bias."""


class SwapAgents(NamedTuple):
    """The agents that augment, and the categories that they swap."""

    extractor: Agent[Text, Keywords]
    substituter: Agent[Mentions, Alternatives]
    checker: Agent[Slots, Slots]
    guard: Agent[Change, Objections] | None
    categories: frozenset[str]
    across: frozenset[str]
    taxonomy: Taxonomy

    @classmethod
    def of(cls, options: Options) -> Self:
        taxonomy = Taxonomy.load(options.get("taxonomy"))
        categories = _categories(options.get("categories") or taxonomy.subcategories, taxonomy)
        across = _categories(options.get("across") or (), taxonomy)
        if unfit := across - {
            other.category for term in taxonomy.terms for other in taxonomy.across(term, across)
        }:
            raise UsageError(
                f"--across needs terms with four forms, and {min(unfit)} has none; try religion."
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
        return cls(
            extractor,
            substituter,
            options.get("checker") or SwapChecker(taxonomy),
            guard,
            categories,
            across,
            taxonomy,
        )


def _categories(chosen: Collection[str], taxonomy: Taxonomy) -> frozenset[str]:
    categories = frozenset([chosen] if isinstance(chosen, str) else chosen)
    if absent := categories - taxonomy.subcategories.keys():
        raise UsageError(f"There is no category {min(absent)!r}; use {', '.join(taxonomy.subcategories)}.")
    return categories


@dataclass
class Augment(Workflow[Augmentation]):
    name, layout = LAYOUT.name, LAYOUT
    source: Source
    options: Options
    seed: int

    @cached_property
    def agents(self) -> SwapAgents:
        return SwapAgents.of(self.options)

    async def settings(self) -> dict[str, Any]:
        options, (extractor, substituter, checker, guard, categories, across, _) = self.options, self.agents
        seats = (extractor, substituter, checker, guard)
        label, protected = options.get("label_column"), options.get("protected_column")
        if not 1 <= (variants := options.get("variants", 3)) <= 100:
            raise UsageError("Use --variants from 1 to 100.")
        named = [name for name in (self.corpus.text_column, label, protected) if name]
        if len(set(map(self.corpus.table.index, named))) < len(named):
            raise UsageError(
                "The text, the label and the protected attribute must be three different columns."
            )
        return {
            "label_column": label,
            "protected_column": protected,
            "variants": variants,
            "categories": sorted(categories),
            "agents": [await describe_seat(agent) for agent in seats if agent],
            **({"across": sorted(across)} if across else {}),
        }

    async def stages(self, run: Run) -> Augmentation:
        extractor, substituter, checker, guard, categories, across, taxonomy = self.agents

        async def extract(talk: Conversation, text: str) -> list[Slot]:
            slots = await find_slots(talk, text, extractor, substituter, checker, categories)
            return [with_other_categories(slot, taxonomy, across) for slot in slots] if across else slots

        slots, guarded, dropped = await run.stage("extract", extract, run.corpus.texts), None, None
        if guard:
            made, _ = compose_all(run.corpus, slots.results, await self.settings(), self.seed)
            changes = [Change(before=text, after=variant.text) for text in made for variant in made[text]]
            verdicts = await run.stage("guard", lambda talk, change: talk.ask(guard, change), changes)
            guarded, dropped = verdicts.seqs, sum(bool(each.complaints) for each in verdicts.results.values())
        result = run.publish({"outcomes": slots.seqs, "guarded": guarded})
        variants, reasons = result.rows
        failed = sum(len(stage.unfinished) for stage in run.stages)
        return Augmentation(variants, dropped, failed, result.problem, result.spending, result.files, reasons)

    async def simulate(self) -> Estimate:
        await self.settings()  # It checks the options.
        extractor, _, checker, guard, *_ = self.agents
        spotter = Spotter(self.agents.taxonomy)
        simulation = TypicalReplies([checker, *[guard] * isinstance(guard, ExplainerGuard)], spotter)
        await simulate_stages(self.stages, self.corpus, simulation)
        note = "This counts the taxonomy's terms. A model can find up to 8 keywords a text, at a call each."
        notes = [note] if isinstance(extractor, LLMExtractor) else []
        return Estimate.total([Estimate.of(simulation.load(self.options.get("max_cost")))], *notes)


async def augment(source: Source, **options: Unpack[Options]) -> Augmentation:
    """Write variants of each text in which other people are mentioned. Calling it again resumes it."""
    check_keywords(options, Options)
    return await Augment(source, options, options.get("seed", 0)).run()


augment_sync = sync_twin(augment)
