"""The annotation workflow: collect votes, set the cut, and publish the scores."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger
from evenhand.core.versions import LATEST
from evenhand.corpus import Corpus, Source
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import check_keywords, read_corpus
from evenhand.runs.recorded import folder_versions, note_rows, recorded_runs
from evenhand.runs.run import Run
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.cut import cut_without_asking, find_cut
from evenhand.workflows.annotation.drift import check_drift
from evenhand.workflows.annotation.estimating import estimate_plan
from evenhand.workflows.annotation.options import Options
from evenhand.workflows.annotation.outputs import LAYOUT, REPORT
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.publishing import publish
from evenhand.workflows.annotation.results import Annotation
from evenhand.workflows.annotation.schedule import collect_votes, take_second_opinions
from evenhand.workflows.annotation.trust import assess, measure


@dataclass
class Annotate(Workflow[Annotation]):
    name, layout = LAYOUT.name, LAYOUT
    source: Source
    bias: str
    options: Options

    def __post_init__(self) -> None:
        check_keywords(self.options, Options)
        self.seed = self.options.get("seed", 0)

    @cached_property
    def plan(self) -> Plan:
        return Plan(read_corpus(self.source, self.options), self.bias, self.options)

    @cached_property
    def corpus(self) -> Corpus:
        return self.plan.corpus

    def versions(self) -> Mapping[str, int]:
        earlier = self.options.get("extend")  # An extension must ask as the run that it extends did.
        return folder_versions(self.folder, folder_versions(Path(earlier)) if earlier else LATEST)

    async def settings(self) -> dict[str, Any]:
        folder, extension = self.folder, self.plan.extension
        if extension and folder.resolve() == extension.folder.resolve():
            raise UsageError(f"The run in {folder} must stay as it is; give --out a new folder.")
        runs, found = recorded_runs(folder), [name for name in LAYOUT.files if (folder / name).exists()]
        if found and REPORT not in found and all(run.workflow != self.name for run in runs):
            raise UsageError(
                f"This run would replace {folder / found[0]}; move it away, or choose another folder."
            )
        settings = await self.plan.settings()
        for run in runs if extension else ():
            if run.settings.get("extends", {}).get("digest") == settings["extends"]["digest"]:
                settings["extends"] = run.settings["extends"]  # Its spread's last digits vary with the CPU.
        return settings

    async def stages(self, run: Run) -> Annotation:
        plan, collector = self.plan, VoteCollector(self.plan, run, run.corpus.texts)
        store, cut, drift = collector.store, cut_without_asking(plan), None
        try:
            await run.engine.note("methods", [plan.defaults.methods, plan.defaults.methods_for_readers])
            if plan.extension:
                await note_rows(run.engine, "anchors", plan.extension.anchors)
                drift = await check_drift(collector, plan.extension) if plan.new_texts else None
            for warning in drift.warnings if drift else ():  # Now, while stopping would still save money.
                get_logger().warning(warning)
            planned = await collect_votes(collector)
            cut = await find_cut(collector)  # Before second opinions, which may use up the budget.
            await run.engine.note("cut", cut)
            await take_second_opinions(collector, planned)
            measured = await asyncio.to_thread(measure, plan.scorer, store)
            trust = await asyncio.to_thread(assess, plan.scorer, store)
        except RunStopped as stop:
            return publish(
                collector, measure(plan.scorer, store), cut, assess(plan.scorer, store), drift, str(stop)
            )
        except (UsageError, asyncio.CancelledError) as error:
            if store.endings["scored"]:  # Reliability is left out, since someone is waiting at the keyboard.
                publish(
                    collector, measure(plan.scorer, store), cut, None, drift, str(error) or "Interrupted."
                )
            raise
        return publish(collector, measured, cut, trust, drift, None)

    async def simulate(self) -> Estimate:
        return await estimate_plan(self.plan, self.options.get("max_calls"), self.options.get("max_cost"))


async def annotate(source: Source, bias: str, **options: Unpack[Options]) -> Annotation:
    """Score each text for bias, from -1 (least) to 1 (most). Calling it again resumes it.

    A run that is stopped by its budget or its provider returns the scores so far: check `complete`.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        bias: "political", "gender", "race", "religion", or a description in your own words.
    """
    return await Annotate(source, bias, options).run()


async def estimate(source: Source, bias: str, **options: Unpack[Options]) -> Estimate:
    """The calls, tokens, cost and time that `annotate` would take. It calls no model and writes nothing."""
    return await Annotate(source, bias, options).estimate()


annotate_sync = sync_twin(annotate)
estimate_sync = sync_twin(estimate)
