"""BiasAdapt's experiment: one encoder trained on BABE plain, repeated, with the paper's variants and ours."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.agents.classifier import Classifier
from evenhand.agents.swapping.substituter import Substituter
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.analysis.metrics import auc, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.corpus import Corpus, read_table, write_table
from evenhand.evaluation import datasets
from evenhand.evaluation.invariance import find_shifts, flags, predict_by_subcategory
from evenhand.protocols.engine import Engine
from evenhand.workflows.augmentation import Augmentation, augment
from evenhand.workflows.training import train

PARTS = ("plain", "repeated", "published", "ours")


async def evaluate_augmentation(
    data: Path,
    out: Path,
    *,
    encoder: str,
    seeds: int,
    epochs: int,
    options: dict[str, Any],
    parts: Sequence[str] = PARTS,
) -> list[Results]:
    if unknown := set(parts) - set(PARTS):
        raise UsageError(f"There is no part {min(unknown)!r}; use {', '.join(PARTS)}.")
    folder, test = out / "biasadapt", datasets.babe(data, "test")
    folder.mkdir(parents=True, exist_ok=True)
    plain = folder / "plain.csv"
    write_table(plain, ["text", "label"], datasets.babe(data, "train").items())
    ours = await augment(plain, **options, out=folder / "train")
    if not ours.complete:
        raise RunStopped(str(ours))
    files = {
        "Plain": (plain, None),
        "Repeated": (_repeat_rows(ours.files[0], folder / "repeated.csv"), None),
        "Published": (data / "biasadapt" / "published_train.csv", "source"),
        "Ours": (ours.files[0], None),
    }
    unseen = await _swap_for_unseen(
        list(test), [path for path, _ in files.values()], folder / "test", options
    )
    invariance = Corpus.load(data / "biasadapt" / "invariance_test.csv")

    measures: dict[str, dict[str, list[float]]] = {}
    chosen = {name: file for name, file in files.items() if name.lower() in parts}
    for name, (path, group) in chosen.items():
        for seed in range(seeds):
            model = folder / f"{name.lower()}-{seed}"
            await train(path, out=model, group_column=group, encoder=encoder, epochs=epochs, seed=seed)
            async with Engine(folder) as engine:
                classifier = Classifier(model.absolute())
                shifts = await find_shifts(engine, classifier, unseen)
                flagged = await flags(engine, classifier, list(test))
                by_category = await predict_by_subcategory(engine, classifier, invariance)
            found: dict[str, Any] = {
                "BABE, F1": f1(np.array(list(test.values())), np.array(flagged)),
                f"Flips in {len(shifts):,} variants with unseen terms": np.mean([s.flipped for s in shifts]),
            }
            for category, by_subcategory in by_category.items():
                scores = [f1(part.labels, part.flagged) for part in by_subcategory.values()]
                labels, flagged_too, chances = map(np.concatenate, zip(*by_subcategory.values(), strict=True))
                found[f"{category}, mean F1"] = np.mean(scores)
                found[f"{category}, variance \N{MULTIPLICATION SIGN} 1,000"] = 1000 * np.var(scores)
                # F1 mixes these two: how well the model ranks, and where its threshold falls.
                found[f"{category}, AUC"] = auc(labels, chances)
                found[f"{category}, share flagged"] = np.mean(flagged_too)
            for measure, value in found.items():
                measures.setdefault(measure, {}).setdefault(name, []).append(float(value))
    rows: list[list[Cell]] = [
        [measure, *(f"{np.mean(values):.3f} ± {np.std(values):.3f}" for values in by_name.values())]
        for measure, by_name in measures.items()
    ]
    return [Results(f"{encoder}: mean and SD over {seeds} seeds", ["Measure", *chosen], rows)]


def _repeat_rows(augmented: Path, path: Path) -> Path:
    """Write the baseline in which each variant is its source again, so that only the training grows."""
    table, rows = read_table(augmented), list[list[object]]()
    for source, group in groupby(table.rows, key=itemgetter(table.index("source_row"))):
        (text, label, *_), *variants = group
        # `train` merges equal texts, and a tokenizer drops the spaces that keep these apart.
        rows += [[text + " " * copy, label, source, not copy] for copy in range(1 + len(variants))]
    write_table(path, ["text", "label", "source_row", "is_original"], rows)
    return path


async def _swap_for_unseen(
    texts: list[str], training: list[Path], out: Path, options: dict[str, Any]
) -> Augmentation:
    """Make variants whose new terms are in no training set. Gender is left out: all have its pronouns."""
    taxonomy = Taxonomy.load()
    substituter, categories = Substituter(taxonomy, reserved=True), taxonomy.subcategories.keys() - {GENDER}
    swapped = await augment(texts, **options, substituter=substituter, categories=categories, out=out)
    seen = {word for path in training for text in Corpus.load(path).texts for word in _words(text)}
    kept = {
        text: [variant for variant in variants if all(_words(swap.new) - seen for swap in variant.swaps)]
        for text, variants in swapped.variants.items()
    }
    return replace(swapped, variants=kept)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", text.lower()))
