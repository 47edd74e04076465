"""The files that an annotation writes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from evenhand.corpus import Corpus, write_table
from evenhand.runs.layouts import Layout, Rows, Sources, beside_input
from evenhand.runs.recorded import RunRecord
from evenhand.scaling import Floats
from evenhand.workflows.annotation.documents import write_documents
from evenhand.workflows.annotation.scorer import Scorer
from evenhand.workflows.annotation.store import VoteStore
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Summary, TextScore, column_name
from evenhand.workflows.annotation.trust import known, measure_each
from evenhand.workflows.scoring import write_judgements

SCORES, JUDGEMENTS, REPORT, DOCUMENTS = "scores.csv", "judgements.csv", "report.json", "documents.csv"
REVIEWED_SCORES = "reviewed_scores.csv"


def score_rows(corpus: Corpus, measured: tuple[Floats, Floats], cut: float | None) -> list[TextScore]:
    """Each input row's score, from each text's score and error."""
    by_item = [
        TextScore(text, score, known(error), None if cut is None else score > cut)
        if not math.isnan(score)
        else TextScore(text)
        for text, score, error in zip(corpus.texts, *(values.tolist() for values in measured), strict=True)
    ]
    if corpus.beside:
        texts = corpus.by_item(corpus.text_column)
        by_item = [score._replace(text=text) for score, text in zip(by_item, texts, strict=True)]
    return [TextScore("") if item is None else by_item[item] for item in corpus.items]


def write_outputs(
    folder: Path,
    corpus: Corpus,
    scorer: Scorer,
    store: VoteStore,
    scores: Sequence[TextScore],
    summary: Summary,
    by_referee: Mapping[str, Floats],
) -> None:
    (folder / REPORT).write_text(summary.model_dump_json(indent=2) + "\n", "utf-8", newline="")
    write_table(folder / SCORES, *score_table(corpus, scores, by_referee, scorer.attribute))
    write_judgements(folder / JUDGEMENTS, corpus.ids, store.counted(), store.referees)
    if scorer.is_split:
        write_documents(folder / DOCUMENTS, corpus, scores, scorer.attribute)


def score_table(
    corpus: Corpus, scores: Sequence[TextScore], by_referee: Mapping[str, Floats], attribute: str
) -> Rows:
    cells = (
        [*score[1:], *(None if item is None else known(float(own[item])) for own in by_referee.values())]
        for score, item in zip(scores, corpus.items, strict=True)
    )
    columns = [*TextScore._fields[1:], *(f"bias_score_{name}" for name in by_referee)]
    return beside_input(corpus, [column_name(name, attribute) for name in columns], cells)


def _rebuild(record: RunRecord, sources: Sources, folder: Path) -> None:
    study = Study.of(record, sources)
    assert study.summary is not None
    scores = score_rows(study.corpus, study.measured, study.cut)
    by_referee = measure_each(study.scorer, study.store, sources.get("by_referee", study.store.referees))
    write_outputs(folder, study.corpus, study.scorer, study.store, scores, study.summary, by_referee)


LAYOUT = Layout(
    "annotate", _rebuild, [SCORES, JUDGEMENTS, REPORT, DOCUMENTS, REVIEWED_SCORES], [SCORES, DOCUMENTS]
)
