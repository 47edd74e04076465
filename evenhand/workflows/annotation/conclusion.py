"""From a ledger of verdicts to scores, a summary and files."""

import math

import numpy as np

from evenhand.protocols.engine import Engine
from evenhand.scaling import count_scores
from evenhand.transcript import FILE_NAME
from evenhand.workflows.annotation.ledger import Ledger
from evenhand.workflows.annotation.outputs import OUTPUTS, write_outputs
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.results import Annotation, TextScore
from evenhand.workflows.annotation.summary import LostText, Summary


def conclude(plan: Plan, ledger: Ledger, engine: Engine, stopped: str | None) -> Annotation:
    corpus = plan.corpus
    by_item = [
        TextScore(text) if math.isnan(score) else TextScore(text, round(score, 4), None, score > 0)
        for text, score in zip(corpus.texts, count_scores(ledger.counted()).tolist(), strict=True)
    ]
    scores = [TextScore("") if item is None else by_item[item] for item in corpus.items]
    lost = np.flatnonzero((ledger.answered == 0) & (ledger.refused + ledger.failed > 0))
    summary = Summary(
        run=engine.run_id,
        rows=len(scores),
        rows_without_text=corpus.items.count(None),
        rows_scored=sum(score.bias_score is not None for score in scores),
        tuples=dict(sorted(ledger.endings.items(), key=lambda ending: (-ending[1], ending[0]))),
        lost_texts=[
            LostText(id=corpus.ids[i], text=corpus.texts[i], refused=not ledger.failed[i]) for i in lost
        ],
        spending=engine.spending(),
        last_error=ledger.last_error,
        stopped=stopped,
    )
    write_outputs(engine.folder, corpus, scores, ledger, summary)
    return Annotation(scores, summary, [engine.folder / name for name in (*OUTPUTS, FILE_NAME)])
