"""The augmentation workflow: find who is mentioned, compose variants, and have a guard check them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text, as_explainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.panel.rater import Rater
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.swapping.checker import ExplainerGuard, RefereeGuard, SwapChecker
from evenhand.agents.swapping.extractor import KeywordExtractor, LLMExtractor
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
from evenhand.runs.options import NO_BUDGET, Unused, takes_keywords
from evenhand.runs.run import Run
from evenhand.runs.seats import describe_seat
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.augmentation.outputs import LAYOUT, Augmentation, compose_all, record_variants
from evenhand.workflows.estimating import TypicalReplies
from evenhand.workflows.options import AugmentOptions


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
    def of(cls, options: AugmentOptions) -> Self:
        taxonomy = Taxonomy.load(options.taxonomy)
        categories = _categories(options.categories or taxonomy.subcategories, taxonomy)
        across = _categories(options.across, taxonomy)
        fit = {other.category for term in taxonomy.terms for other in taxonomy.across(term, across)}
        if unfit := across - fit:
            raise UsageError(
                f"--across needs terms with four forms, and {min(unfit)} has none; try religion."
            )

        model, sampling, is_chosen = choose_chat(options.model, options.config)
        usual = "llm" if is_chosen else "local"
        extractor, substituter = options.extractor or usual, options.substituter or usual
        if extractor == "llm":
            extractor = LLMExtractor("extractor", model, taxonomy, **sampling)
        if substituter == "llm":
            substituter = LLMSubstituter("substituter", model, taxonomy, **sampling)
        extractor = KeywordExtractor(taxonomy) if isinstance(extractor, str) else extractor
        substituter = Substituter(taxonomy) if isinstance(substituter, str) else substituter

        explainer, bias = options.guard_explainer, options.guard_bias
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
            options.checker or SwapChecker(taxonomy),
            guard,
            categories,
            across,
            taxonomy,
        )


def _categories(chosen: Collection[str], taxonomy: Taxonomy) -> frozenset[str]:
    categories = frozenset(chosen)
    if absent := categories - taxonomy.subcategories.keys():
        raise UsageError(f"There is no category {min(absent)!r}; use {', '.join(taxonomy.subcategories)}.")
    return categories


@dataclass
class Augment(Workflow[Augmentation]):
    name, layout = LAYOUT.name, LAYOUT
    version = 2
    changes: ClassVar = {1: "It checks each swap, and has new prompts.", 2: "It reads HTML as text."}
    source: Source
    options: AugmentOptions

    def __post_init__(self) -> None:
        self.seed = self.options.seed

    def unused_options(self) -> Unused:
        options = self.options
        kinds = options.extractor, options.substituter
        unused: Unused = {}
        if options.guard_bias is None and None not in kinds and "llm" not in kinds:
            unused |= dict.fromkeys(("model", "config"), "unless --extractor or --substituter is llm")
        has_own_agents = any(isinstance(value, Agent) for _, value in options)
        return unused | ({} if options.model or options.config or has_own_agents else NO_BUDGET)

    @cached_property
    def agents(self) -> SwapAgents:
        return SwapAgents.of(self.options)

    async def settings(self) -> dict[str, Any]:
        options, (extractor, substituter, checker, guard, categories, across, _) = self.options, self.agents
        seats = (extractor, substituter, checker, guard)
        named = [
            name for name in (self.corpus.text_column, options.label_column, options.protected_column) if name
        ]
        if len(set(map(self.corpus.table.index, named))) < len(named):
            raise UsageError(
                "The text, the label and the protected attribute must be three different columns."
            )
        return {
            **options.pick(["label_column", "protected_column", "variants"]),
            "categories": sorted(categories),
            "agents": [await describe_seat(agent) for agent in seats if agent],
            **({"across": sorted(across)} if across else {}),
        }

    async def stages(self, run: Run) -> Augmentation:
        extractor, substituter, checker, guard, categories, across, taxonomy = self.agents

        async def extract(talk: Conversation, text: str) -> list[Slot]:
            slots = await find_slots(talk, text, extractor, substituter, checker, categories)
            return [with_other_categories(slot, taxonomy, across) for slot in slots] if across else slots

        slots = await run.stage("extract", extract, run.corpus.texts)
        if run.is_dry and not guard:
            run.publish()  # Nothing further makes a call, so a dry run ends here.
        made, protected = compose_all(run.corpus, slots.results, await self.settings(), self.seed)
        guarded = dropped = None
        if guard:
            changes = [Change(before=text, after=variant.text) for text in made for variant in made[text]]
            verdicts = await run.stage("guard", lambda talk, change: talk.ask(guard, change), changes)
            guarded, dropped = verdicts.seqs, sum(bool(each.complaints) for each in verdicts.results.values())
        recorded = {} if run.is_dry else await record_variants(run.engine, made, protected)
        result = run.publish({"outcomes": slots.seqs, "guarded": guarded, **recorded})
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
        return Estimate.total([Estimate.of(simulation.load(self.options.max_cost))], *notes)


@takes_keywords(AugmentOptions)
async def augment(source: Source, **options: Any) -> Augmentation:
    """Write variants of each text in which other people are mentioned. Calling it again resumes it."""
    return await Augment(source, AugmentOptions(**options)).checked().run()


augment_sync = sync_twin(augment)
