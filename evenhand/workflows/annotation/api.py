"""The annotation workflow: collect votes, set the cut, and publish the scores."""

import asyncio
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from evenhand.agents.panel.brief import BriefReferee
from evenhand.compute.cluster import current_cluster
from evenhand.core.errors import RunStopped, UsageError, WouldPayAgain
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus, Source
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import Unused, takes_keywords
from evenhand.runs.recorded import note_rows, recorded_runs
from evenhand.runs.run import Run
from evenhand.runs.spending import total_cost
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow, read_corpus
from evenhand.scaling import Floats
from evenhand.scaling.ranks import spearman
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.cut import cut_without_asking, find_cut, place_cut
from evenhand.workflows.annotation.drift import check_drift
from evenhand.workflows.annotation.estimating import estimate_plan
from evenhand.workflows.annotation.outputs import LAYOUT, REPORT, score_rows, write_outputs
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.reuse import explain_reuse, keep_earlier_work
from evenhand.workflows.annotation.schedule import collect_votes, take_second_opinions
from evenhand.workflows.annotation.summary import Annotation, Cut, Drift, LostText, Projection, Summary
from evenhand.workflows.annotation.trust import Trust, assess, measure, measure_each
from evenhand.workflows.annotation.unused import unused_options
from evenhand.workflows.options import AnnotateOptions

_OPEN_WITH_LOCAL_CHAT = 16
"""Few enough tuples that a later round finds their texts in the model's cache."""


@dataclass
class Annotate(Workflow[Annotation]):
    name, layout = LAYOUT.name, LAYOUT
    changes: ClassVar = {1: "Its presets have new models."}
    source: Source
    bias: str | None
    options: AnnotateOptions

    def __post_init__(self) -> None:
        self.seed = self.options.seed

    @cached_property
    def plan(self) -> Plan:
        return Plan(read_corpus(self.source, self.options), self.bias, self.options)

    def unused_options(self) -> Unused:
        return unused_options(self.plan)

    def _announce(self) -> None:
        for warning in (*self.plan.seating.cautions(), *self.plan.cautions):
            get_logger().warning(warning)
        super()._announce()

    @cached_property
    def corpus(self) -> Corpus:
        return self.plan.corpus

    @cached_property
    def concurrency(self) -> int | None:  # type: ignore[override]
        is_local = any(isinstance(referee, BriefReferee) for referee in self.plan.panel.referees)
        return _OPEN_WITH_LOCAL_CHAT if is_local and not current_cluster() else None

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
        plan, kept = self.plan, await keep_earlier_work(self.plan, run.engine)
        collector = VoteCollector(plan, run, plan.corpus.texts, kept)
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
            trust = await asyncio.to_thread(assess, plan.scorer, store)
            measured = await asyncio.to_thread(measure, plan.scorer, store)
        except RunStopped as stop:
            return _publish(collector, cut, drift, assess(plan.scorer, store), stopped=str(stop))
        except WouldPayAgain:
            raise  # The earlier version's results stay as they are.
        except (UsageError, asyncio.CancelledError) as error:
            if store.endings["scored"]:  # Reliability is left out, since someone is waiting at the keyboard.
                _publish(collector, cut, drift, None, stopped=str(error) or "Interrupted.")
            raise
        return _publish(collector, cut, drift, trust, measured)

    async def simulate(self) -> Estimate:
        await explain_reuse(self.plan, self.folder)
        return await estimate_plan(self.plan, self.options.max_calls, self.options.max_cost)


@takes_keywords(AnnotateOptions)
async def annotate(source: Source, bias: str | None = None, **options: Any) -> Annotation:
    """Score each text for bias, from -1 (least) to 1 (most). Calling it again resumes it.

    A run that is stopped by its budget or its provider returns the scores so far: check `complete`.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        bias: "political", "gender", "race", "religion", or a description in your own words. Leave it out if
            there is a `task`.
    """
    return await Annotate(source, bias, AnnotateOptions(**options)).checked().run()


@takes_keywords(AnnotateOptions)
async def estimate(source: Source, bias: str | None = None, **options: Any) -> Estimate:
    """The calls, tokens, cost and time that `annotate` would take. It calls no model and writes nothing."""
    return await Annotate(source, bias, AnnotateOptions(**options)).checked().estimate()


annotate_sync = sync_twin(annotate)
estimate_sync = sync_twin(estimate)


def _publish(
    collector: VoteCollector,
    cut: Cut,
    drift: Drift | None,
    trust: Trust | None,
    measured: tuple[Floats, Floats] | None = None,
    stopped: str | None = None,
) -> Annotation:
    """Sum the run up, and write its files."""
    plan, corpus, store, engine = collector.plan, collector.plan.corpus, collector.store, collector.run.engine
    measured = measured or measure(plan.scorer, store)
    by_referee = measure_each(plan.scorer, store, plan.scorer.referees)
    whole = None if stopped else plan.pilot_for
    pairs = {f"{a} and {b}": spearman(by_referee[a], by_referee[b]) for a, b in combinations(by_referee, 2)}
    cut = place_cut(cut, corpus, measured[0])
    scores = score_rows(corpus, measured, cut.score)
    lost = np.flatnonzero(np.isnan(measured[0]) & (store.answered + store.refused + store.failed > 0))
    causes = np.where(store.answered, "discarded", np.where(store.failed, "failed", "refused"))
    summary = Summary(
        run=engine.run_id,
        rows=len(scores),
        rows_without_text=corpus.items.count(None),
        rows_scored=sum(score.bias_score is not None for score in scores),
        rows_biased=sum(bool(score.is_biased) for score in scores),
        conversations=dict(sorted(store.endings.items(), key=lambda ending: (-ending[1], ending[0]))),
        incomplete=store.incomplete,
        cut=cut,
        trust=trust and trust.model_copy(update={"warnings": [*trust.warnings, *plan.cautions]}),
        attribute=plan.attribute,
        lost_texts=[LostText(id=corpus.ids[i], text=corpus.texts[i], cause=causes[i].item()) for i in lost],
        spending=engine.spending(),
        last_error=store.last_error,
        stopped=stopped,
        between_referees={pair: round(value, 4) for pair, value in pairs.items() if not math.isnan(value)},
        drift=drift,
        pilot=_project(engine, whole, whole / len(set(corpus.items) - {None})) if whole else None,
    )
    outcomes = [*filter(None, store.outcome_by_number)]
    files = collector.run.publish(
        {
            "outcomes": outcomes,
            "solo": sorted(store.solo_outcomes),
            "summary": summary,
            "by_referee": list(by_referee),
        },
        write=lambda folder: write_outputs(folder, corpus, plan.scorer, store, scores, summary, by_referee),
        stopped=bool(stopped) or "failed" in causes[lost],
    ).files
    if stopped:
        get_logger().warning(f"The run stopped early. The scores so far are in {engine.folder}.")
    files.insert(3 + plan.scorer.is_split, engine.folder / FILE_NAME)  # Copies in another format come last.
    return Annotation(scores, summary, files, corpus.table)


def _project(engine: Engine, texts: int, growth: float) -> Projection:
    """What all of a pilot's texts would take. The cut and the drift check do not grow with their number."""
    usage, run = engine.transcript.usage, engine.run_id
    uses = [(use, growth) for use in usage(run) if use.metered]
    uses += [(use, 1 - growth) for use in usage(run, "cut", "drift") if use.metered]
    cost = total_cost(use.cost and use.cost * times for use, times in uses)
    return Projection(texts=texts, calls=round(sum(use.calls * times for use, times in uses)), cost=cost)
