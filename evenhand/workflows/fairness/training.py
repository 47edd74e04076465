"""`evenhand fair train`: from labelled texts to a classifier that shows its reasons."""

import os
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from evenhand.compute import WORKER
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus, Source
from evenhand.corpus.labels import missing_codes, plain
from evenhand.corpus.loading import load_corpus
from evenhand.corpus.table import group_names, listed
from evenhand.explainers.rationales.design import NOTE, Design
from evenhand.runs.options import takes_keywords
from evenhand.runs.outputs import check_replaceable, staging
from evenhand.runs.progress import announce, progress_bar
from evenhand.runs.sync import sync_twin
from evenhand.workflows.fairness.measures import balancing_weights
from evenhand.workflows.options import TrainFairOptions

if TYPE_CHECKING:
    from evenhand.explainers.rationales.training import RationaleTrainer

_HELD_OUT = 0.1
_FEWEST_ROWS = 20
_FEWEST_SEEN = 16_000
"""Texts that each network should go through, counting repeats."""


class Labelled(NamedTuple):
    text: str
    label: str
    group: str


def read_labelled(corpus: Corpus, label_column: str, protected_column: str) -> list[Labelled]:
    """The rows in which the text, the label and the group are all filled in."""
    columns = [corpus.table.index(name) for name in (corpus.text_column, label_column, protected_column)]
    if len(set(columns)) < len(columns):
        raise UsageError("The text, the label and the protected attribute must be three different columns.")
    rows = [Labelled(*(row[column].strip() for column in columns)) for row in corpus.table.rows]
    return [row for row in rows if all(row)]


@takes_keywords(TrainFairOptions)
async def train_fair(source: Source, *, out: str | os.PathLike[str], **keywords: Any) -> Design:
    """Train a classifier that predicts from a few words, chosen not to reveal the protected attribute.

    Args:
        source: A file of texts, labels and groups.
        out: A new folder, or an earlier classifier's, which is replaced unless it is this very one.
    """
    options, folder = TrainFairOptions(**keywords), Path(out)
    label_column, protected_column, baseline = (
        options.label_column,
        options.protected_column,
        options.baseline,
    )
    unused = {None: [], "rerank": ["penalty"]}.get(baseline, ["keep", "penalty"])
    options.refuse_unused(dict.fromkeys(unused, f"under --baseline {baseline}"))
    check_replaceable(folder, NOTE, "a classifier")
    corpus = load_corpus(source, options.text_column, as_is=options.as_is)
    announce(corpus, shown=options.progress)
    rows = _tidied(read_labelled(corpus, label_column, protected_column), label_column, protected_column)
    if len(rows) < _FEWEST_ROWS:
        raise UsageError(f"{corpus.table.name} has {len(rows)} complete rows; give at least {_FEWEST_ROWS}.")
    if left_out := len(corpus.table.rows) - len(rows):
        get_logger().warning(f"Rows without a text, a label or a group are left out: {left_out:,}.")
    design = Design(
        labels=_values([row.label for row in rows], label_column),
        groups=_values([row.group for row in rows], protected_column),
        label_column=label_column,
        attribute=protected_column,
        embeddings=options.embeddings,
        baseline=baseline,
        balanced=baseline is None if options.balanced is None else options.balanced,
        keep=options.keep if baseline in (None, "rerank") else 1.0,
        penalty=0.0 if baseline else options.penalty,
        epochs=options.epochs or min(max(5, round(_FEWEST_SEEN / len(rows))), 50),
        seed=options.seed,
    )
    design.digest = digest(encode([rows, design]))
    with suppress(UsageError):
        earlier = Design.load(folder)
        if earlier.digest == design.digest:
            return earlier
    with staging(folder, NOTE) as draft:
        trainer = await WORKER.run(partial(_start, design, rows))
        steps = trainer.steps()
        with progress_bar("Training", trainer.total, shown=options.progress) as bar:
            while await WORKER.run(partial(next, steps, False)) is None:
                bar.count(failed=False)
        await WORKER.run(partial(trainer.classifier.save, draft))
    return design


def _tidied(rows: list[Labelled], label_column: str, protected_column: str) -> list[Labelled]:
    """The rows with one spelling for each label and group, without those where either is missing."""
    labels = _classes([row.label for row in rows], label_column)
    groups = _classes([row.group for row in rows], protected_column)
    return list(filter(all, map(Labelled, (row.text for row in rows), labels, groups)))


def _classes(cells: list[str], column: str) -> list[str]:
    if codes := missing_codes(cells):
        get_logger().warning(f"In {column!r}, these stand for a missing answer: {listed(sorted(codes))}.")
    return group_names(["" if plain(cell) in codes else cell for cell in cells])


def _values(cells: list[str], column: str) -> list[str]:
    counts = Counter(cells)
    if not 2 <= len(counts) <= len(cells) // 4:
        raise UsageError(
            f"The column {column!r} has {len(counts):,} different values in {len(cells):,} rows; "
            "it needs two or more, each with several rows."
        )
    return sorted(counts)


def _start(design: Design, rows: list[Labelled]) -> "RationaleTrainer":
    from evenhand.explainers.rationales.training import RationaleTrainer, Row

    texts = list(dict.fromkeys(row.text for row in rows))
    held_out = set(Random(f"fair train {design.seed}").sample(texts, max(round(_HELD_OUT * len(texts)), 1)))
    if len(held_out) == len(texts):
        raise UsageError("Every row has the same text; check --text-column.")
    sides = []
    for side in ([row for row in rows if (row.text in held_out) == wanted] for wanted in (False, True)):
        labels = [design.labels.index(row.label) for row in side]
        groups = [design.groups.index(row.group) for row in side]
        weights = balancing_weights(labels, groups).tolist()
        sides.append(list(map(Row, (row.text for row in side), labels, groups, weights)))
    design.trained_on, design.validated_on = map(len, sides)
    return RationaleTrainer(design, *sides)


train_fair_sync = sync_twin(train_fair)
