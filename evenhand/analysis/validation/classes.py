"""A category against people's labels: reading them, and each class's precision, recall and F1."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evenhand.analysis.metrics import Figure, Values
from evenhand.analysis.tables import Cell, Results
from evenhand.analysis.validation.gold import Gold, find_label_columns, read_gold
from evenhand.audit.columns import MAX_CLASSES, Column
from evenhand.core.errors import UsageError
from evenhand.corpus import Table
from evenhand.corpus.labels import plain, votes_in
from evenhand.corpus.table import folded, listed

ALPHA = "Krippendorff's \N{GREEK SMALL LETTER ALPHA}"
_DRAWS = 2000


@dataclass(frozen=True)
class ClassLabels:
    """People's labels, each as a place in `classes`."""

    classes: list[str]
    """The column's, and then any that only people used."""
    gold: Gold
    notes: list[str]

    @property
    def votes(self) -> Values:
        """For each labelled text, how many coders chose each class."""
        return np.asarray((self.gold.labels[:, :, None] == np.arange(len(self.classes))).sum(axis=1))

    @property
    def shares(self) -> Values:
        """For each labelled text, 1 for the class with most votes. Classes that tie share it."""
        votes = self.votes
        leads = votes == votes.max(axis=1, keepdims=True)
        return np.asarray(leads / leads.sum(axis=1, keepdims=True))

    def for_record(self) -> dict[str, Any]:
        """The labels as a finding keeps them, with the classes that their numbers stand for."""
        return self.gold.for_record() | {"classes": self.classes}

    def by_item(self, place: int, count: int) -> Values:
        """Whether each of a run's texts is of one class. NaN if it has no label."""
        values = np.full(count, np.nan)
        values[self.gold.items] = self.shares[:, place]
        return values


def read_classes(
    table: Table,
    column: Column,
    label_columns: Sequence[str],
    text_column: str | None,
    *,
    folder: str | os.PathLike[str],
) -> ClassLabels:
    """Labels that name classes, whatever their case or padding."""
    classes, known = column.classes, len(column.classes)
    places = {folded(name): place for place, name in enumerate(classes)}
    meanings = {folded(label): meaning for label, meaning in table.labels.items()}
    # To the reader of labels, each class is a rating with a number of its own.
    coded = replace(table, labels=dict.fromkeys([*places, *meanings], "0"))
    names = list(label_columns or find_label_columns(coded))
    codes: dict[str, str] = {}
    others: Counter[str] = Counter()
    for vote in (vote for name in names for row in votes_in(coded, name) for vote in row):
        meant = meanings.get(folded(vote), vote).strip()
        if folded(meant) not in places and plain(meant):
            places[folded(meant)] = len(classes)
            classes.append(meant)
        place = places.get(folded(meant))
        codes[vote] = "" if place is None else str(place)
        if place is not None and place >= known:
            others[classes[place]] += 1
    if len(others) > MAX_CLASSES or (
        others and not any(code and int(code) < known for code in codes.values())
    ):
        raise UsageError(
            f"The labels in {listed(names)}, such as {listed(list(others)[:5])}, are not the classes of "
            f"{column.name!r}, which are {listed(column.classes)}. Name another --label-column, or say which "
            "is which, as in --labels 'LABEL=CLASS,LABEL='."
        )
    scale = 0, max(len(classes) - 1, 1)
    gold = read_gold(replace(table, labels=codes), column.corpus, names, text_column, scale, folder=folder)
    notes = [f"Read the labels in {listed(names)} as the classes {listed(classes)}."]
    if others:
        # Leaving them out would hide the texts that the workflow is sure to get wrong.
        counts = ", ".join(f"{listed([name])} ({count:,})" for name, count in others.items())
        notes.append(
            f"These labels are no class that the run gave: {counts}. Each counts as a class that it missed. "
            "If one is a slip, mend it with --labels 'LABEL=CLASS', or leave it out with --labels 'LABEL='."
        )
    return ClassLabels(classes, gold, notes)


class _Confusion(NamedTuple):
    """Sums over texts, with a row for people's class and a column for the run's."""

    counts: Values
    weights: Values
    squares: Values
    """Of the weights."""


def _confusion(given: Values, labels: ClassLabels, chosen: Values) -> _Confusion:
    """Texts on which the coders are tied are left out."""
    shares, size = labels.shares, len(labels.classes)
    kept = chosen & (shares.max(axis=1) == 1)
    cells = shares.argmax(axis=1)[kept] * size + given[kept].astype(int)
    weights = labels.gold.weights[kept]
    sums = (np.bincount(cells, each, size * size) for each in (None, weights, weights**2))
    return _Confusion(*(each.reshape(size, size) for each in sums))


def class_tables(
    given: Values, labels: ClassLabels, by: str | None, parts: list[tuple[str, Values]]
) -> list[Results]:
    """Agreement overall and for each class in each part of the sample, and the whole's confusion matrix."""
    size, overall, each = len(labels.classes), [], []
    everything = np.ones((size, size), bool)
    has_coders = labels.gold.labels.shape[1] > 1
    for name, part in parts:
        sums = _confusion(given, labels, part)
        row: list[Cell] = [name, int(sums.counts.sum())]
        row += [_estimate(measure, sums, everything) for measure in (_accuracy, _alpha)]
        overall.append([*row, _alpha_among_coders(labels, part)] if has_coders else row)
        for place, title in enumerate(labels.classes):
            theirs, ours = np.zeros((2, size, size), bool)
            theirs[place, :], ours[:, place] = True, True
            figures = [
                _estimate(partial(_hits, place=place, among=among), sums, among > 0)
                for among in (1.0 * ours, 1.0 * theirs, (1.0 * ours + theirs) / 2)
            ]
            each.append([*[name] * bool(by), title, int(sums.counts[place].sum()), *figures])
    whole = _confusion(given, labels, parts[0][1]).counts.tolist()
    header = [by or "Rows", "Texts", "Accuracy", ALPHA, *["Among coders"] * has_coders]
    return [
        Results("Agreement with people, with 95% bootstrap intervals", header, overall),
        Results("Each class", [*([by] if by else []), "Class", "Texts", "Precision", "Recall", "F1"], each),
        Results(
            "Confusion matrix",
            ["People's class", *(f"Given {name}" for name in labels.classes)],
            [[name, *row] for name, row in zip(labels.classes, whole, strict=True)],
        ),
    ]


def _estimate(measure: Callable[[Values], Values], sums: _Confusion, cells: Values) -> Figure | None:
    """As in `agreement`: random weights, with one imagined text in `cells`, first wrong and then right."""
    rng, right = np.random.default_rng(0), np.eye(len(cells), dtype=bool)
    # A cell's random weight has the mean and the variance of the sum of its texts' own.
    scales = np.divide(sums.squares, sums.weights, out=np.ones(cells.shape), where=sums.counts > 0)

    def draws(imagined: Values) -> Values:
        shapes = sums.weights / scales + imagined / max(imagined.sum(), 1)
        return measure(scales * rng.standard_gamma(shapes, (_DRAWS, *cells.shape)))

    with np.errstate(divide="ignore", invalid="ignore"):
        [value] = measure(sums.weights[None])
        if not np.isfinite(value):
            return None
        low, high = np.nanquantile(draws(cells & ~right), 0.025), np.nanquantile(draws(cells & right), 0.975)
    return Figure(float(value), float(min(low, value)), float(max(high, value)))


def _hits(counts: Values, *, place: int, among: Values) -> Values:
    """A class's agreed texts over those given it (precision), those of it (recall), or their mean (F1)."""
    return np.asarray(counts[:, place, place] / (counts * among).sum(axis=(1, 2)))


def _accuracy(counts: Values) -> Values:
    return np.asarray(np.trace(counts, axis1=1, axis2=2) / counts.sum(axis=(1, 2)))


def _alpha(counts: Values) -> Values:
    return _nominal_alpha(2 * np.trace(counts, axis1=1, axis2=2), counts.sum(axis=1) + counts.sum(axis=2))


def _alpha_among_coders(labels: ClassLabels, part: Values) -> float | None:
    chosen = part & (labels.votes.sum(axis=1) > 1)
    paired, weights = labels.votes[chosen], labels.gold.weights[chosen]
    alike = weights @ ((paired * (paired - 1)).sum(axis=1) / (paired.sum(axis=1) - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        alpha = float(_nominal_alpha(alike, weights @ paired))
    return alpha if np.isfinite(alpha) else None


def _nominal_alpha(alike: Values, totals: Values) -> Values:
    """Krippendorff's alpha, from the trace and the margin of the matrix of coincidences."""
    count = totals.sum(axis=-1)
    return np.asarray(1 - (count - 1) * (count - alike) / (count**2 - (totals**2).sum(axis=-1)))
