"""What an explainer is taught: each text's probability of being biased, split for validation."""

import math
from collections import defaultdict
from collections.abc import Mapping
from random import Random
from statistics import fmean
from typing import Literal, NamedTuple

from scipy.cluster.hierarchy import DisjointSet
from scipy.special import expit

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Table
from evenhand.corpus.labels import LabelReading, find_label_column, read_labels, read_yes_no

Band = Literal["full", "mild", "moderate", "extreme"]
BANDS: dict[Band, float] = {"full": 0.0, "mild": 0.3, "moderate": 0.5, "extreme": 0.8}
"""UMAD's table 5: a text is used if its score is further than this from 0, and is biased if above."""

PANEL = "bias_score, around the cut for is_biased"

Examples = list[tuple[str, float]]

_FEWEST_A_CLASS = 10
_HELD_OUT = 0.1
_SOFTNESS = 0.15
"""How far from the cut a score must be to count as about three-quarters sure."""


class Targets(NamedTuple):
    examples: Examples
    origin: str
    """Where the targets came from."""
    labels_read: LabelReading | None


def read_targets(corpus: Corpus, label_column: str | None, band: Band | None) -> Targets:
    """One target for each distinct text that has any."""
    reading = None
    table = corpus.table
    by_row: list[float | None]
    if band is not None:
        if band not in BANDS or label_column is not None:
            raise UsageError(f"Give either a label column or one of the bands {', '.join(BANDS)}.")
        by_row = [float(score > 0) if abs(score) > BANDS[band] else None for score in _scores(table)]
        origin = f"the {band} band of bias_score"
    elif label_column is None and table.has("bias_score", "is_biased"):
        by_row, origin = _soft_labels(table), PANEL
    else:
        column = label_column or find_label_column(table)
        [by_row], reading = read_yes_no(table, [column])
        origin = f"the labels in {column}"

    by_item = defaultdict(list)
    for item, target in zip(corpus.items, by_row, strict=True):
        if item is not None and target is not None:
            by_item[item].append(target)
    examples = [(corpus.texts[item], fmean(targets)) for item, targets in by_item.items()]
    return Targets(examples, origin, reading)


class TooFewTexts(UsageError):
    """A file has too few biased or too few neutral texts to train on."""


def read_groups(corpus: Corpus, column: str | None) -> dict[str, int]:
    """A number for each text, shared by the texts that must stay on one side: a source and its variants."""
    if column is None and corpus.table.has("source_row"):
        column = "source_row"
    sources = [source.strip() for source in corpus.table.column(column)] if column else []
    firsts: dict[str, int] = {}
    groups = DisjointSet(range(len(corpus.texts)))
    for item, source in zip(corpus.items, sources, strict=False):
        if item is not None and source:
            groups.merge(item, firsts.setdefault(source, item))
    return {text: groups[item] for item, text in enumerate(corpus.texts)}


def split(examples: Examples, groups: Mapping[str, int], origin: str, seed: int) -> tuple[Examples, Examples]:
    """Examples to train on, and a tenth of each class to validate on. No group is on both sides."""
    sides = {groups[text]: target > 0.5 for text, target in reversed(examples)}
    biased, neutral = ([group for group in reversed(sides) if sides[group] is side] for side in (True, False))
    if min(len(biased), len(neutral)) < _FEWEST_A_CLASS:
        raise TooFewTexts(
            f"Training needs {_FEWEST_A_CLASS} biased and {_FEWEST_A_CLASS} neutral texts, and {origin} "
            f"gives {len(biased)} and {len(neutral)}; add more texts of the scarce kind."
        )
    random = Random(seed)  # The split is in a saved explainer's digest: another draw would retrain it.
    held = {
        group for side in (biased, neutral) for group in random.sample(side, math.ceil(len(side) * _HELD_OUT))
    }
    training = [(text, target) for text, target in examples if groups[text] not in held]
    return training, [(text, target) for text, target in examples if groups[text] in held]


def _soft_labels(table: Table) -> list[float | None]:
    """Turn scores into probabilities of being biased, which are less certain near the cut."""
    rows = list(zip(_scores(table), read_labels(table, "is_biased"), strict=True))
    if all(label is None for _, label in rows):
        raise UsageError(
            f"is_biased is blank in {table.name}; annotate with --expected-share, or use --band."
        )
    below = max((score for score, label in rows if label is False), default=-1.0)
    above = min((score for score, label in rows if label), default=1.0)
    if not below < above:  # Someone has corrected the labels by hand, and they outrank the scores.
        return [label for _, label in rows]
    cut = (below + above) / 2
    return [
        label if label is None or math.isnan(score) else float(expit((score - cut) / _SOFTNESS))
        for score, label in rows
    ]


def _scores(table: Table) -> list[float]:
    scores = []
    for number, cell in enumerate(table.column("bias_score"), 1):
        try:
            scores.append(float(cell.strip() or "nan"))
        except ValueError:
            raise UsageError(
                f"Row {number} of {table.name} has a bias_score that is not a number like -0.25; correct it."
            ) from None
    return scores
