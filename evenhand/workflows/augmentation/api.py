"""The augmentation workflow: find who is mentioned, compose variants, and have a guard check them."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Unpack

from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import UsageError
from evenhand.corpus import Source
from evenhand.protocols.swapping import find_slots
from evenhand.runs.options import check_keywords
from evenhand.runs.run import Run
from evenhand.runs.seats import describe_seat
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.augmentation.options import Options, SwapAgents
from evenhand.workflows.augmentation.outputs import LAYOUT, Augmentation, compose_all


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
        options, agents = self.options, self.agents
        label, protected = options.get("label_column"), options.get("protected_column")
        if not 1 <= (variants := options.get("variants", 3)) <= 100:
            raise UsageError("Use --variants from 1 to 100.")
        columns = [
            self.corpus.table.index(name) for name in (self.corpus.text_column, label, protected) if name
        ]
        if len(set(columns)) < len(columns):
            raise UsageError(
                "The text, the label and the protected attribute must be three different columns."
            )
        return {
            "label_column": label,
            "protected_column": protected,
            "variants": variants,
            "categories": sorted(agents.categories),
            "agents": [
                await describe_seat(a) for a in (agents.extractor, agents.substituter, agents.guard) if a
            ],
        }

    async def stages(self, run: Run) -> Augmentation:
        extractor, substituter, guard, categories = self.agents
        protocol = partial(find_slots, extractor=extractor, substituter=substituter, categories=categories)
        slots, guarded, dropped = await run.stage("extract", protocol, run.corpus.texts), None, None
        if guard:
            made, _ = compose_all(run.corpus, slots.results, await self.settings(), self.seed)
            changes = [Change(before=text, after=variant.text) for text in made for variant in made[text]]
            verdicts = await run.stage("guard", lambda talk, change: talk.ask(guard, change), changes)
            guarded, dropped = verdicts.seqs, sum(bool(each.complaints) for each in verdicts.results.values())
        result = run.publish({"outcomes": slots.seqs, "guarded": guarded})
        failed = sum(len(stage.unfinished) for stage in run.stages)
        return Augmentation(result.rows, dropped, failed, result.problem, result.spending, result.files)


async def augment(source: Source, **options: Unpack[Options]) -> Augmentation:
    """Write variants of each text in which other people are mentioned. Calling it again resumes it."""
    check_keywords(options, Options)
    return await Augment(source, options, options.get("seed", 0)).run()


augment_sync = sync_twin(augment)
