"""`--split sentences`: documents are scored a sentence at a time, and summed up afterwards."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from evenhand.corpus import Corpus, joined_columns, write_table
from evenhand.corpus.sentences import PLACE_COLUMNS
from evenhand.workflows.annotation.summary import TextScore, column_name

_SUMS = ("source_row", "sentences", "sentences_scored", "bias_mean", "bias_low", "bias_high", "share_biased")


def write_documents(path: Path, corpus: Corpus, scores: Sequence[TextScore], attribute: str) -> None:
    table, source = corpus.table, len(corpus.table.columns) - len(PLACE_COLUMNS)
    kept = [index for index in range(source) if index != table.index(corpus.text_column)]

    def rows() -> Iterator[list[object]]:
        for number, pairs in groupby(zip(table.rows, scores, strict=True), lambda pair: pair[0][source]):
            (row, *_), sentences = zip(*pairs, strict=True)
            yield [*(row[index] for index in kept), number, *_sum_up(sentences)]

    sums = [column_name(name, attribute) for name in _SUMS]
    write_table(path, joined_columns([table.columns[index] for index in kept], sums), rows())


def _sum_up(sentences: Sequence[TextScore]) -> list[object]:
    scored = [each for each in sentences if each.bias_score is not None]
    counts: list[object] = [sum(bool(each.text) for each in sentences), len(scored)]
    size = len(scored)
    if not size:
        return [*counts, None, None, None, None]
    values, errors = np.array([(each.bias_score, each.bias_se) for each in scored], float).T
    # The wider of two: what the votes leave open, and how much the sentences differ from each other.
    between = stdtrit(size - 1, 0.975) * values.std(ddof=1) / size**0.5 if size > 1 else np.nan
    reach = np.fmax(1.96 * np.sqrt(errors @ errors) / size, between)
    bounds = np.clip(values.mean() + np.array([0, -reach, reach]), -1, 1).round(4) + 0.0
    flags = [each.is_biased for each in scored]
    share = None if None in flags else round(flags.count(True) / size, 4)
    return [*counts, *(None if np.isnan(bound) else bound for bound in bounds.tolist()), share]
