"""The end of an annotation: its summary is made, and its files are published."""

import math
from itertools import combinations

import numpy as np

from evenhand.core.logs import get_logger
from evenhand.protocols.engine import Engine
from evenhand.runs.spending import total_cost
from evenhand.scaling import Floats
from evenhand.scaling.ranks import spearman
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.cut import place_cut
from evenhand.workflows.annotation.outputs import score_rows, write_outputs
from evenhand.workflows.annotation.results import Annotation
from evenhand.workflows.annotation.summary import Cut, Drift, LostText, Projection, Summary
from evenhand.workflows.annotation.trust import Trust, measure_each


def publish(
    collector: VoteCollector,
    measured: tuple[Floats, Floats],
    cut: Cut,
    trust: Trust | None,
    drift: Drift | None,
    stopped: str | None,
) -> Annotation:
    plan, corpus, store, engine = collector.plan, collector.plan.corpus, collector.store, collector.run.engine
    by_referee, whole = measure_each(plan.scorer, store), None if stopped else plan.pilot_for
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
        trust=trust,
        lost_texts=[LostText(id=corpus.ids[i], text=corpus.texts[i], cause=causes[i].item()) for i in lost],
        spending=engine.spending(),
        last_error=store.last_error,
        stopped=stopped,
        between_referees={pair: round(value, 4) for pair, value in pairs.items() if not math.isnan(value)},
        drift=drift,
        pilot=_project(engine, whole, whole / len(set(corpus.items) - {None})) if whole else None,
    )
    files = collector.run.publish(
        {
            "outcomes": [*filter(None, store.outcome_by_number)],
            "solo": sorted(store.solo_outcomes),
            "summary": summary,
        },
        write=lambda folder: write_outputs(folder, corpus, plan.scorer, store, scores, summary),
        stopped=bool(stopped) or "failed" in causes[lost],
    ).files
    if stopped:
        get_logger().warning(f"The run stopped early. The scores so far are in {engine.folder}.")
    files.insert(3 + plan.scorer.is_split, engine.folder / FILE_NAME)  # Copies in another format come last.
    return Annotation(scores, summary, files)


def _project(engine: Engine, texts: int, growth: float) -> Projection:
    """What all of a pilot's texts would take. The cut and the drift check do not grow with their number."""
    uses = [(use, growth) for use in engine.transcript.usage(engine.run_id) if use.metered]
    uses += [
        (use, 1 - growth) for use in engine.transcript.usage(engine.run_id, "cut", "drift") if use.metered
    ]
    cost = total_cost(use.cost and use.cost * times for use, times in uses)
    return Projection(texts=texts, calls=round(sum(use.calls * times for use, times in uses)), cost=cost)
