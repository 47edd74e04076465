"""UMAD's metrics for rewriting (appendix B), from models that the debiaser never consults.

Ours add whether rewrites remove the words that people found biased, and keep the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.explainer import Explainer, Text
from evenhand.agents.rewriting.matcher import Change, Matcher
from evenhand.analysis.metrics import Figure, bootstrap, bootstrap_mean, f1
from evenhand.analysis.tables import Cell
from evenhand.compute import WORKER
from evenhand.core.encoding import digest, encode
from evenhand.corpus import write_table
from evenhand.corpus.quotations import quotation_spans, without_quotations
from evenhand.evaluation import datasets
from evenhand.explainers.words import plain, words_of
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each
from evenhand.workflows.debiasing import TextRewrite
from evenhand.workflows.training import train

METRICS = ("UnBias", "STA", "Un+STA", "F1", "SIM, SimCSE", "SIM, stock")
_TOXIC_A_CLASS = 300
EDIT_METRICS = ("Flagged", "Marked words gone", "Other words kept", "Quotations altered")


class Encoders(NamedTuple):
    judge: str = "distilbert/distilroberta-base"
    simcse: str = "distilbert/distilbert-base-uncased"
    stock: str = "sentence-transformers/all-mpnet-base-v2"


class RewriteScores(NamedTuple):
    figures: list[Figure | None]
    """One for each of `METRICS`."""
    neutral_after: NDArray[np.bool_]


@dataclass(frozen=True)
class RewriteScorer:
    """Measures rewrites of a test set with a judge trained on labels, and two sentence encoders."""

    folder: Path
    labels: Mapping[str, bool]
    judge: Explainer
    matchers: Sequence[Matcher]

    @classmethod
    async def prepare(cls, data: Path, out: Path, kind: str, encoders: Encoders) -> Self:
        """Train the judge on people's labels and SimCSE on the biased test texts, unless `out` has them."""
        folder, labels = out / f"jury-{kind}", datasets.labelled(data, "test", kind)
        folder.mkdir(parents=True, exist_ok=True)
        write_table(folder / "labels.csv", ["text", "label"], _judge_examples(data, kind, labels))
        await train(folder / "labels.csv", out=folder / "judge", encoder=encoders.judge, epochs=2)

        biased = [text for text in labels if labels[text]]
        simcse = folder.absolute() / f"simcse-{digest(encoders.simcse, encode(biased))[:8]}"
        if not simcse.exists():
            from evenhand.evaluation.simcse import train_simcse

            await WORKER.run(partial(train_simcse, encoders.simcse, biased, simcse))
        matchers = [Matcher("simcse", encoder=str(simcse)), Matcher("stock", encoder=encoders.stock)]
        return cls(folder, labels, Explainer(folder / "judge", name="judge"), matchers)

    def sample(self, size: int) -> list[str]:
        return sample_texts(self.labels, size)

    async def score(self, rows: Sequence[TextRewrite]) -> RewriteScores:
        biased = np.array([self.labels[row.text] for row in rows])
        flagged = np.array([row.status != "unchanged" for row in rows])
        changes = [
            Change(before=row.text, after=row.debiased_text) for row in rows if row.debiased_text != row.text
        ]
        async with Engine(self.folder) as engine:
            after = await ask_each(engine, self.judge, [Text(text=row.debiased_text) for row in rows])
            cosines = [
                np.array([likeness.cosine for likeness in await ask_each(engine, matcher, changes)])
                for matcher in self.matchers
            ]
        neutral = np.array([not explanation.is_biased for explanation in after])
        # Weighing STA and UnBias by their classes' shares comes to the share of texts that end up right.
        means = [~flagged[~biased], neutral[biased], np.where(biased, neutral, ~flagged)]
        figures = [*map(bootstrap_mean, means), bootstrap(f1, biased, flagged), *map(bootstrap_mean, cosines)]
        return RewriteScores(figures, neutral)


def sample_texts(labels: Mapping[str, object], size: int) -> list[str]:
    """Sample test texts. A small sample is the start of a larger one, so their runs share the record."""
    return Random(0).sample(list(labels), len(labels))[:size]


def _judge_examples(data: Path, kind: str, test: Mapping[str, bool]) -> list[tuple[str, bool]]:
    rows = [row for row in datasets.labelled(data, "train", kind).items() if row[0] not in test]
    if kind == "political":
        return rows
    # Most of ToxicBias is biased, and a judge that learnt so would pass no rewrite.
    shuffled = Random(0).sample(rows, len(rows))
    return [
        row for side in (True, False) for row in [row for row in shuffled if row[1] is side][:_TOXIC_A_CLASS]
    ]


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
    return [len(flagged), bootstrap_mean(gone), bootstrap_mean(kept), altered]


def _own_words(text: str) -> set[str]:
    return set(map(plain, words_of(without_quotations(text))))
