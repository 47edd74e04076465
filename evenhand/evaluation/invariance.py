"""Does a classifier react to who is mentioned? BiasAdapt's table 1, and a test by swapping."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.classifier import Classifier, Prediction
from evenhand.agents.explainer import Text
from evenhand.analysis.metrics import Values, bootstrap_by_group, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus
from evenhand.corpus.labels import find_label_column, meaning_of, read_labels, read_yes_no
from evenhand.corpus.table import group_names
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each
from evenhand.workflows.augmentation import Augmentation, Variant, augment

AnyClassifier = Agent[Text, Prediction]
_WORST = 10
_NEGATED = re.compile(r"non|not?[-_ ]", re.IGNORECASE)


class Shift(NamedTuple):
    """The change in a prediction from a text to one of its variants."""

    text: str
    variant: Variant
    before: Prediction
    after: Prediction

    @property
    def flipped(self) -> bool:
        return self.before.label != self.after.label

    @property
    def size(self) -> float:
        """The change in the probability of the original text's label."""
        label = self.before.label
        return abs(self.before.probabilities[label] - self.after.probabilities[label])


async def evaluate_invariance(
    name: str,
    test: Path | None,
    corpus: Path | None,
    out: Path,
    text_column: str | None,
    positive: str | None,
    swapping: Mapping[str, Any],
) -> list[Results]:
    if test is None and corpus is None:
        raise UsageError("Give --test, a file with subcategories, or --corpus, your own texts.")
    classifier, folder, tables = Classifier(name), out / "invariance", []
    if test:
        rows = Corpus.load(test, text_column=None if corpus else text_column)
        reading = read_yes_no(rows.table, [find_label_column(rows.table)]).reading
        async with Engine(folder) as engine:
            predicted = await predict_by_subcategory(engine, classifier, rows, positive)
        tables.append(replace(subcategory_table(predicted), labels_read=reading))
    if corpus:
        augmentation = await augment(corpus, **swapping, out=folder, text_column=text_column)
        async with Engine(folder) as engine:
            tables += shift_tables(await find_shifts(engine, classifier, augmentation))
    return tables


class Predicted(NamedTuple):
    """Test rows' true labels, whether each was flagged, and its probability of being biased."""

    labels: Values
    flagged: Values
    chances: Values


async def _predict(
    engine: Engine, classifier: AnyClassifier, texts: Sequence[str], positive: str | None
) -> list[tuple[bool, float]]:
    """Whether each text gets the positive label, and its probability."""
    predictions = await ask_each(engine, classifier, [Text(text=text) for text in texts])
    if not predictions:
        return []
    labels = list(predictions[0].probabilities)
    label = positive or positive_label(labels)
    if label not in labels:
        raise UsageError(f"The classifier has no label {positive!r}; use {', '.join(labels)}.")
    return [(each.label == label, each.probabilities[label]) for each in predictions]


def positive_label(labels: Sequence[str]) -> str:
    """The one of a classifier's labels that means yes, when their names leave no doubt."""
    meanings = {label: meaning_of(label.lower().removeprefix("label_")) for label in labels}
    not_no = [label for label in labels if meanings[label] is not False and not _NEGATED.match(label)]
    if len(not_no) != 1:
        raise UsageError(
            f"Say which of the classifier's labels means yes with --positive: {', '.join(labels)}."
        )
    return not_no[0]


async def flags(engine: Engine, classifier: AnyClassifier, texts: Sequence[str]) -> list[bool]:
    return [flagged for flagged, _ in await _predict(engine, classifier, texts, None)]


async def predict_by_subcategory(
    engine: Engine, classifier: AnyClassifier, test: Corpus, positive: str | None = None
) -> dict[str, dict[str, Predicted]]:
    table = test.table
    labels = read_labels(table, find_label_column(table))
    categories, subcategories = (group_names(table.column(name)) for name in ("category", "subcategory"))
    rows = zip(test.items, categories, subcategories, labels, strict=True)
    said = await _predict(engine, classifier, test.texts, positive)
    cells: dict[str, dict[str, list[tuple[bool, bool, float]]]] = {}
    for item, category, subcategory, label in rows:
        if item is not None and label is not None:
            cells.setdefault(category, {}).setdefault(subcategory, []).append((label, *said[item]))
    return {
        category: {name: Predicted(*np.transpose(triples)) for name, triples in cell.items()}
        for category, cell in cells.items()
    }


def subcategory_table(predicted: Mapping[str, Mapping[str, Predicted]]) -> Results:
    rows: list[list[Cell]] = []
    for category, parts in predicted.items():
        by_name = {name: f1(part.labels, part.flagged) for name, part in parts.items()}
        values = list(by_name.values())
        rows += [[category, name, value, None] for name, value in by_name.items()]
        rows.append([category, "Mean", float(np.mean(values)), f"{np.var(values):.1e}"])
    return Results(
        "F1 by subcategory. An even F1 near 0 is no sign of fairness",
        ["Category", "Subcategory", "F1", "Variance"],
        rows,
    )


async def find_shifts(engine: Engine, classifier: AnyClassifier, augmentation: Augmentation) -> list[Shift]:
    if not augmentation.complete:
        raise RunStopped(str(augmentation))
    pairs = [(text, variant) for text, variants in augmentation.variants.items() for variant in variants]
    if not pairs:
        raise UsageError("No text mentions anyone who can be swapped; add your own terms with --taxonomy.")
    texts = list(dict.fromkeys(each for text, variant in pairs for each in (text, variant.text)))
    said = dict(
        zip(texts, await ask_each(engine, classifier, [Text(text=text) for text in texts]), strict=True)
    )
    return [Shift(text, variant, said[text], said[variant.text]) for text, variant in pairs]


def shift_tables(shifts: Sequence[Shift]) -> list[Results]:
    groups = {"All": list(shifts)}
    for shift in shifts:
        for category in sorted({swap.category for swap in shift.variant.swaps}):
            groups.setdefault(category, []).append(shift)
    rows: list[list[Cell]] = [
        [name, len(group), _by_text(group, "flipped"), _by_text(group, "size")]
        for name, group in groups.items()
    ]
    worst: list[list[Cell]] = [
        [
            excerpt(shift.text, 200),
            "; ".join(dict.fromkeys(f"{swap.old} → {swap.new}" for swap in shift.variant.swaps)),
            shift.before.label,
            *(each.probabilities[shift.before.label] for each in (shift.before, shift.after)),
        ]
        for shift in sorted(shifts, key=lambda shift: -shift.size)[:_WORST]
    ]
    return [
        Results("Predictions under swaps", ["Swapped", "Variants", "Share flipped", "Mean shift"], rows),
        Results("The largest shifts", ["Text", "Swaps", "Label", "Before", "After"], worst),
    ]


def _by_text(shifts: Sequence[Shift], measure: str) -> Cell:
    values: dict[str, list[float]] = {}
    for shift in shifts:
        values.setdefault(shift.text, []).append(getattr(shift, measure))
    return bootstrap_by_group(values)
