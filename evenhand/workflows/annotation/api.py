"""The annotation workflow: collect votes, set the cut, and publish the scores."""

import asyncio
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from evenhand.agents.panel.brief import BriefReferee
from evenhand.compute.cluster import current_cluster
from evenhand.core.errors import EvenhandError, RunStopped, UsageError, WouldPayAgain
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus, Source
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import Unused, takes_keywords
from evenhand.runs.recorded import note_rows, recorded_runs
from evenhand.runs.run import Run
from evenhand.runs.spending import total_cost
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.scaling.ranks import spearman
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.amounts import screened_tuples, verdicts_for
from evenhand.workflows.annotation.cut import score_and_cut
from evenhand.workflows.annotation.drift import check_drift
from evenhand.workflows.annotation.estimating import estimate_plan
from evenhand.workflows.annotation.loop import fill_pool
from evenhand.workflows.annotation.outputs import LAYOUT, REPORT, score_rows, write_outputs
from evenhand.workflows.annotation.plan import Plan, read_input
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.reuse import explain_reuse, keep_earlier_work
from evenhand.workflows.annotation.reviews import update_reviewed_scores
from evenhand.workflows.annotation.screen import MOST_ASKED, check_screen
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Annotation, Drift, LostText, Projection, Screening, Summary
from evenhand.workflows.annotation.trust import assess, known
from evenhand.workflows.annotation.unused import unused_options
from evenhand.workflows.options import AnnotateOptions

_OPEN_WITH_LOCAL_CHAT = 16
"""Few enough tuples that a later round finds their texts in the model's cache."""


@dataclass
class Annotate(Workflow[Annotation]):
    name, layout = LAYOUT.name, LAYOUT
    version = 2
    changes: ClassVar = {
        1: "Its presets have new models.",
        2: "One model now weighs the votes, and it chooses other tuples and more verdicts for the cut. "
        "A debate or a discussion ends when nobody moves. "
        "It reads HTML as text, and joins wrapped lines.",
    }
    source: Source
    bias: str | None
    options: AnnotateOptions
    _run_id: str | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.seed = self.options.seed

    @cached_property
    def plan(self) -> Plan:
        return Plan(read_input(self.source, self.options), self.bias, self.options)

    def unused_options(self) -> Unused:
        return unused_options(self.plan)

    def _announce(self) -> None:
        for warning in (*self.plan.seating.cautions(), *self.plan.amounts.cautions):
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

    async def run(self) -> Annotation:
        try:
            return await super().run()
        finally:  # Only now are its scores in the transcript, also if it was interrupted.
            try:
                if self._run_id:
                    update_reviewed_scores(self.folder, self._run_id)
            except EvenhandError as error:  # That must not cost a run its results.
                get_logger().warning(f"The reviewed scores were not brought up to date. {error}")

    async def stages(self, run: Run) -> Annotation:
        plan, drift, self._run_id = self.plan, None, run.engine.run_id
        kept = await keep_earlier_work(plan, run.engine)
        pool = Pool(len(plan.corpus.texts), plan.tuple_size)
        pool.examples = Pool(len(plan.texts), plan.tuple_size) if plan.labelled else None
        try:
            await run.engine.note("methods", [plan.defaults.methods, plan.defaults.methods_for_readers])
            if plan.extension:
                await note_rows(run.engine, "anchors", plan.extension.anchors)
                drift = await check_drift(plan, pool, run) if plan.new_texts else None
            for warning in drift.warnings if drift else ():  # Now, while stopping would still save money.
                get_logger().warning(warning)
            await fill_pool(plan, pool, kept, run)
            return _publish(plan, pool, run, drift)
        except RunStopped as stop:
            return _publish(plan, pool, run, drift, stopped=str(stop))
        except (UsageError, asyncio.CancelledError) as error:
            if pool.endings["scored"] and not isinstance(error, WouldPayAgain):
                _publish(plan, pool, run, drift, stopped=str(error) or "Interrupted.", in_haste=True)
            raise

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
    plan: Plan, pool: Pool, run: Run, drift: Drift | None, stopped: str | None = None, in_haste: bool = False
) -> Annotation:
    """Sum the run up, and write its files. In haste, as after Ctrl-C, reliability is left out."""
    corpus, engine, screening = plan.corpus, run.engine, check_screen(plan, pool)
    scorer, scores, cut = score_and_cut(plan, pool, bool(stopped))
    trust = None if in_haste else assess(scorer, pool, scores.fit, is_preset=plan.seating.is_preset)
    by_referee = scorer.measure_each(pool, scorer.referees)
    pairs = {f"{a} and {b}": spearman(by_referee[a], by_referee[b]) for a, b in combinations(by_referee, 2)}
    study = Study(engine.transcript.runs()[-1], corpus, scorer, pool, None)
    rows = score_rows(study, scores, cut.score)
    lost = np.flatnonzero(np.isnan(scores.values) & pool.is_asked)
    causes = np.where(pool.answered, "discarded", np.where(pool.failed, "failed", "refused"))
    summary = Summary(
        run=engine.run_id,
        rows=len(rows),
        rows_without_text=corpus.items.count(None),
        rows_scored=sum(row.bias_score is not None for row in rows),
        rows_biased=sum(bool(row.is_biased) for row in rows),
        conversations=dict(sorted(pool.endings.items(), key=lambda ending: (-ending[1], ending[0]))),
        incomplete=pool.incomplete,
        cut=cut,
        trust=trust and trust.model_copy(update={"warnings": [*trust.warnings, *plan.amounts.cautions]}),
        attribute=plan.attribute,
        lost_texts=[LostText(id=corpus.ids[i], text=corpus.texts[i], cause=causes[i].item()) for i in lost],
        spending=engine.spending(),
        last_error=pool.last_error,
        stopped=stopped,
        between_referees={pair: round(value, 4) for pair, value in pairs.items() if not math.isnan(value)},
        drift=drift,
        pilot=_project(plan, engine, plan.pilot_for, screening) if plan.pilot_for and not stopped else None,
        screening=screening,
        labels_read=plan.labels_read,
    )
    files = run.publish(
        {
            "outcomes": [*filter(None, pool.outcome_by_number)],
            "solo": sorted(pool.solo_outcomes),
            "verdicts": sorted(pool.verdict_outcomes),
            "summary": summary,
            "by_referee": list(by_referee),
            "reader_weights": scorer.reader_weights,
            "scores": [list(map(known, column.tolist())) for column in scores[:3]],
        },
        write=lambda folder: write_outputs(folder, replace(study, summary=summary), rows, by_referee),
        stopped=bool(stopped) or "failed" in causes[lost],
    ).files
    if stopped:
        get_logger().warning(f"The run stopped early. The scores so far are in {engine.folder}.")
    files.insert(3 + scorer.is_split, engine.folder / FILE_NAME)  # Copies in another format come last.
    return Annotation(rows, summary, files, corpus.table)


def _project(plan: Plan, engine: Engine, texts: int, screening: Screening | None) -> Projection:
    """What all of a pilot's texts would take. Verdicts grow slowly, and other checks not at all."""
    usage, run, piloted = engine.transcript.usage, engine.run_id, len(set(plan.corpus.items) - {None})
    growth = texts / piloted
    if screening and not screening.is_poor:  # A pilot's calls go mostly to checking the screen.
        most = MOST_ASKED * texts if plan.is_direct else screened_tuples(plan.amounts.tuples_per_item, texts)
        asked = screening.texts_asked if plan.is_direct else plan.amounts.tuples
        growth = min(growth, max(most / asked, 1))
    for_cut = verdicts_for(texts) / verdicts_for(piloted) if plan.cut_method == "verdicts" else 1
    uses = [(use, growth) for use in usage(run)]
    uses += [(use, for_cut - growth) for use in usage(run, "cut")]
    uses += [(use, 1 - growth) for use in usage(run, "drift")]
    uses = [(use, times) for use, times in uses if use.metered]
    cost = total_cost(use.cost and use.cost * times for use, times in uses)
    return Projection(texts=texts, calls=round(sum(use.calls * times for use, times in uses)), cost=cost)
