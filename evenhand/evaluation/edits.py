"""Whether rewrites remove the words that people found biased, and keep the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.analysis.metrics import bootstrap
from evenhand.analysis.tables import Cell
from evenhand.corpus.quotations import quotation_spans, without_quotations
from evenhand.explainers.words import plain, words_of
from evenhand.workflows.debiasing import TextRewrite

EDIT_METRICS = ("Flagged", "Marked words gone", "Other words kept", "Quotations altered")


def measure_edits(rows: Sequence[TextRewrite], marked: Mapping[str, set[str]]) -> list[Cell]:
    """`EDIT_METRICS`. Words are counted outside quotations, in flagged texts that have marked words."""
    flagged = [row for row in rows if row.status != "unchanged" and row.text in marked]
    gone, kept = [], []
    for text, rewrite, _ in flagged:
        before, after = _own_words(text), _own_words(rewrite)
        if loaded := before & marked[text]:
            gone.append(len(loaded - after) / len(loaded))
        if others := before - marked[text]:
            kept.append(len(others & after) / len(others))
    altered = sum(
        row.text[a:b] not in row.debiased_text for row in rows for a, b in quotation_spans(row.text)
    )
    return [
        len(flagged),
        *(bootstrap(np.mean, shares) if shares else None for shares in (gone, kept)),
        altered,
    ]


def _own_words(text: str) -> set[str]:
    return set(map(plain, words_of(without_quotations(text))))
