"""The files that an annotation writes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from evenhand.corpus import Corpus, write_table
from evenhand.runs.layouts import Layout, Rows, Sources, beside_input
from evenhand.runs.recorded import RunRecord
from evenhand.scaling import Floats
from evenhand.workflows.annotation.documents import write_documents
from evenhand.workflows.annotation.scorer import Scores
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import TextScore, column_name, score_columns
from evenhand.workflows.annotation.trust import known
from evenhand.workflows.scoring import write_judgements

SCORES, JUDGEMENTS, REPORT, DOCUMENTS = "scores.csv", "judgements.csv", "report.json", "documents.csv"
REVIEWED_SCORES = "reviewed_scores.csv"


def score_rows(study: Study, scores: Scores, cut: float | None) -> list[TextScore]:
    """Each input row's result, from each text's."""
    corpus = study.corpus
    texts = corpus.by_item(corpus.text_column) if corpus.beside else corpus.texts
    by_item = [
        TextScore(text)
        if math.isnan(score)
        else TextScore(text, score, known(error), None if cut is None else score > cut, known(chance), basis)
        for text, score, error, chance, basis in zip(
            texts, *(values.tolist() for values in scores[:3]), study.bases, strict=True
        )
    ]
    return [TextScore("") if item is None else by_item[item] for item in corpus.items]


def write_outputs(
    folder: Path, study: Study, rows: Sequence[TextScore], by_referee: Mapping[str, Floats]
) -> None:
    corpus, summary, attribute = study.corpus, study.summary, study.scorer.attribute
    assert summary is not None
    (folder / REPORT).write_text(summary.model_dump_json(indent=2) + "\n", "utf-8", newline="")
    write_table(folder / SCORES, *score_table(corpus, rows, score_columns(summary), by_referee, attribute))
    write_judgements(folder / JUDGEMENTS, corpus.ids, study.pool.counted(), study.pool.referees)
    if study.scorer.is_split:
        write_documents(folder / DOCUMENTS, corpus, rows, attribute)


def score_table(
    corpus: Corpus,
    rows: Sequence[TextScore],
    fields: list[str],
    by_referee: Mapping[str, Floats],
    attribute: str,
) -> Rows:
    cells = (
        [
            *(getattr(row, name) for name in fields),
            *(None if item is None else known(float(own[item])) for own in by_referee.values()),
        ]
        for row, item in zip(rows, corpus.items, strict=True)
    )
    columns = [*fields, *(f"bias_score_{name}" for name in by_referee)]
    return beside_input(corpus, [column_name(name, attribute) for name in columns], cells)


def _rebuild(record: RunRecord, sources: Sources, folder: Path) -> None:
    study = Study.of(record, sources)
    by_referee = study.scorer.measure_each(study.pool, sources.get("by_referee", study.pool.referees))
    write_outputs(folder, study, score_rows(study, study.scores, study.cut), by_referee)


LAYOUT = Layout(
    "annotate", _rebuild, [SCORES, JUDGEMENTS, REPORT, DOCUMENTS, REVIEWED_SCORES], [SCORES, DOCUMENTS]
)
