"""From a store of verdicts to scores, a summary and files."""

import math
from itertools import combinations

import numpy as np

from evenhand.corpus import Corpus
from evenhand.scaling import Floats
from evenhand.scaling.ranks import spearman
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.cut import Cut
from evenhand.workflows.annotation.drift import Drift
from evenhand.workflows.annotation.outputs import DOCUMENTS, OUTPUTS, make_way, write_outputs
from evenhand.workflows.annotation.pilot import project
from evenhand.workflows.annotation.results import Annotation, TextScore
from evenhand.workflows.annotation.summary import LostText, Summary
from evenhand.workflows.annotation.trust import Trust, measure_each


def conclude(
    collector: VoteCollector,
    measured: tuple[Floats, Floats],
    cut: Cut,
    trust: Trust | None,
    drift: Drift | None,
    stopped: str | None,
) -> Annotation:
    plan, corpus, store, engine = collector.plan, collector.plan.corpus, collector.store, collector.engine
    by_referee, whole = measure_each(plan.scorer, store), None if stopped else plan.pilot_for
    pairs = {f"{a} and {b}": spearman(by_referee[a], by_referee[b]) for a, b in combinations(by_referee, 2)}
    cut = cut.on(collector.plan, measured[0])
    scores = score_rows(corpus, measured, cut.score)
    lost = np.flatnonzero(np.isnan(measured[0]) & (store.answered + store.refused + store.failed > 0))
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
        lost_texts=[
            LostText(
                id=corpus.ids[i],
                text=corpus.texts[i],
                cause="discarded" if store.answered[i] else "failed" if store.failed[i] else "refused",
            )
            for i in lost
        ],
        spending=engine.spending(),
        last_error=store.last_error,
        stopped=stopped,
        between_referees={pair: round(value, 4) for pair, value in pairs.items() if not math.isnan(value)},
        drift=drift,
        pilot=project(engine.transcript, engine.run_id, whole, whole / len(set(corpus.items) - {None}))
        if whole
        else None,
    )
    if make_way(engine.folder, summary):
        write_outputs(engine.folder, corpus, scores, by_referee, store, summary, is_split=plan.is_split)
        sources = {
            "outcomes": list(filter(None, store.outcome_by_number)),
            "solo": sorted(store.solo_outcomes),
        }
        engine.conclude("annotate", {**sources, "summary": summary})
    return Annotation(
        scores,
        summary,
        [engine.folder / name for name in (*OUTPUTS, FILE_NAME) if plan.is_split or name != DOCUMENTS],
    )


def score_rows(corpus: Corpus, measured: tuple[Floats, Floats], cut: float | None) -> list[TextScore]:
    by_item = [
        _text_score(text, score, error, cut)
        for text, score, error in zip(corpus.texts, *(values.tolist() for values in measured), strict=True)
    ]
    return [TextScore("") if item is None else by_item[item] for item in corpus.items]


def _text_score(text: str, score: float, error: float, cut: float | None) -> TextScore:
    if math.isnan(score):
        return TextScore(text)
    return TextScore(text, score, None if math.isnan(error) else error, None if cut is None else score > cut)
