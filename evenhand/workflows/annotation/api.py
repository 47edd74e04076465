"""The annotation workflow, from end to end."""

import asyncio
import os
from dataclasses import replace
from typing import Unpack

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import Format, Source, check_format, convert
from evenhand.protocols.engine import Engine
from evenhand.runs.folders import run_folder
from evenhand.runs.inputs import note_corpus, note_rows
from evenhand.runs.sync import sync_twin
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.conclusion import conclude
from evenhand.workflows.annotation.cut import cut_without_asking, find_cut
from evenhand.workflows.annotation.drift import check_drift
from evenhand.workflows.annotation.forecast import Estimate, estimate_plan
from evenhand.workflows.annotation.options import Options, make_plan
from evenhand.workflows.annotation.outputs import DOCUMENTS, SCORES, check_folder
from evenhand.workflows.annotation.results import Annotation
from evenhand.workflows.annotation.schedule import collect_votes, take_second_opinions
from evenhand.workflows.annotation.trust import Trust, assess, measure


async def annotate(
    source: Source,
    bias: str,
    *,
    out: str | os.PathLike[str] | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    retry_refused: bool = False,
    format: Format = "csv",
    progress: bool = True,
    **options: Unpack[Options],
) -> Annotation:
    """Score each text for bias, from -1 (least) to 1 (most). Calling it again resumes it.

    A run that is stopped by its budget or its provider returns the scores so far: check `complete`.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        bias: "political", "gender", "race", "religion", or a description in your own words.
        out: The folder for the results and the transcript. By default, `runs/` and the file's name.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls to endpoints.
        retry_refused: Ask again where a model refused.
        format: Also write the results as "jsonl", "xlsx" or "parquet".
        progress: Show a progress bar on stderr.
        **options: The columns, the panel, the protocol and the design; see `Options`.
    """
    check_format(format)
    plan = make_plan(source, bias, options)
    folder = run_folder(source, out)
    if plan.extension and folder.resolve() == plan.extension.folder.resolve():
        raise UsageError(f"The run in {folder} must stay as it is; give --out a new folder.")
    check_folder(folder, source)
    settings = await plan.settings()
    async with Engine(
        folder,
        seed=plan.seed,
        settings=settings,
        max_cost=max_cost,
        max_calls=max_calls,
        retry_refused=retry_refused,
    ) as engine:
        annotation = await _run_stages(VoteCollector(plan, engine, plan.corpus.texts, progress=progress))
    copies = convert((path for path in annotation.files if path.name in (SCORES, DOCUMENTS)), format)
    return replace(annotation, files=[*annotation.files, *copies])


async def _run_stages(collector: VoteCollector) -> Annotation:
    plan, store = collector.plan, collector.store
    cut, drift = cut_without_asking(plan), None

    def cut_short(reason: str, trust: Trust | None) -> Annotation:
        annotation = conclude(collector, measure(plan.scorer, store), cut, trust, drift, reason)
        get_logger().warning(f"The run stopped early. The scores so far are in {collector.engine.folder}.")
        return annotation

    try:
        if plan.extension:
            await note_rows(collector.engine, "anchors", plan.extension.anchors)
        await note_corpus(collector.engine, plan.corpus)
        if plan.extension and plan.new_texts:
            drift = await check_drift(collector, plan.extension)
            for warning in drift.warnings:  # Now, while stopping would still save money.
                get_logger().warning(warning)
        planned = await collect_votes(collector)
        cut = await find_cut(collector)  # Before second opinions, which may use up the budget.
        await collector.engine.note("cut", cut)
        if plan.takes_second_opinions:
            await take_second_opinions(collector, planned)
        measured = await asyncio.to_thread(measure, plan.scorer, store)
        trust = await asyncio.to_thread(assess, plan.scorer, store)
    except RunStopped as stop:
        return cut_short(str(stop), assess(plan.scorer, store))
    except (UsageError, asyncio.CancelledError) as error:
        if store.endings["scored"]:
            cut_short(str(error) or "Interrupted.", trust=None)  # Someone is waiting at the keyboard.
        raise
    return conclude(collector, measured, cut, trust, drift, None)


async def estimate(
    source: Source,
    bias: str,
    *,
    max_cost: float | None = None,
    max_calls: int | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """The calls, tokens, cost and time that `annotate` would take. It calls no model and writes nothing."""
    return await estimate_plan(make_plan(source, bias, options), max_calls, max_cost)


annotate_sync = sync_twin(annotate)
estimate_sync = sync_twin(estimate)
