"""`evenhand fair predict`: a whole file, with the user's rules."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Format, Source, check_format, convert, joined_columns, write_table
from evenhand.protocols.correcting import Ruled, apply_rules
from evenhand.protocols.engine import Engine
from evenhand.runs.folders import OUTPUTS, make_way_for
from evenhand.runs.inputs import corpus_settings, note_corpus
from evenhand.runs.stages import run_stage
from evenhand.runs.sync import sync_twin
from evenhand.workflows.fairness.measures import tpr_gap
from evenhand.workflows.fairness.options import FOLDER, Options, Setup
from evenhand.workflows.fairness.rules import Rule, RuleBook

_MEASURES = ("Accuracy", "Gap in true-positive rate between groups")
_COLUMNS = ("prediction", "probability", "rationale", "prediction_before_rules", "rules_fired")


class Performance(NamedTuple):
    accuracy: float
    gap: float
    """In true-positive rate between groups. NaN if the file has no groups."""


@dataclass(frozen=True)
class Predictions:
    """Predictions, and what the rules did to them."""

    results: Mapping[str, Ruled] = field(repr=False)
    """By text."""
    fired: dict[Rule, int]
    """In how many texts each rule found a word."""
    before: Performance | None
    """Without the rules, if the file has labels."""
    after: Performance | None
    problem: str | None
    """Why it is incomplete."""
    files: list[Path]

    @property
    def complete(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        changed = sum(each.label != each.before for each in self.results.values())
        lines = [f"Predicted {len(self.results):,} distinct texts."]
        if self.fired:
            lines.append(f"The rules changed {changed:,} predictions.")
            lines += [f"  Rule {rule.id} ({rule}) fired on {count:,}" for rule, count in self.fired.items()]
        for name, before, after in zip(_MEASURES, self.before or (), self.after or (), strict=False):
            if not math.isnan(after):
                lines.append(f"{name}: {after:.3f}" + f" ({before:.3f} before the rules)" * bool(self.fired))
        if not self.complete:
            lines.append(f"Incomplete; run it again to go on. {self.problem}")
        return "\n".join([*lines, f"Wrote {', '.join(map(str, self.files))}"])


async def predict_fair(
    source: Source,
    classifier: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] = FOLDER,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    protected_column: str | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    format: Format = "csv",
    progress: bool = True,
    **options: Unpack[Options],
) -> Predictions:
    """Predict every text, with the rules that are kept in `out`. Calling it again resumes it.

    The label and the protected column are for the summary. By default they are named as in training.
    """
    check_format(format)
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    setup, rules, folder = Setup(classifier, options), list(RuleBook(out)), Path(out)
    labels = _cells(corpus, label_column, setup.design.label_column)
    groups = _cells(corpus, protected_column, setup.design.attribute)
    if unknown := [label for label in labels if label and label not in setup.design.labels]:
        get_logger().warning(
            f"Rows with a label that training did not have, such as {excerpt(unknown[0])!r}, "
            f"count as wrong: {len(unknown):,}."
        )
    settings = {"workflow": "predict", **corpus_settings(corpus), **await setup.settings()}
    settings |= {"rules": rules, "manner": setup.manner}
    protocol = partial(
        apply_rules, agents=setup.agents, rules=[rule.instruction for rule in rules], manner=setup.manner
    )
    async with Engine(folder, settings=settings, max_cost=max_cost, max_calls=max_calls) as engine:
        await note_corpus(engine, corpus)
        held = await run_stage(
            engine, protocol, corpus.texts, stage="predict", label="Predicting", progress=progress
        )
        make_way_for(engine, "predict")
        path = write_predictions(folder, corpus, results := held.results, rules)
        engine.conclude("predict", {"outcomes": held.seqs})
    fired = Counter(each for result in results.values() for each in result.fired)
    rows = [None if item is None else results.get(corpus.texts[item]) for item in corpus.items]
    before, after = (
        _performance([getattr(row, which) if row else "" for row in rows], labels, groups)
        for which in ("before", "label")
    )
    return Predictions(
        results,
        {rule: fired[rule.instruction] for rule in rules},
        before,
        after,
        held.problem,
        [path, *convert([path], format)],
    )


def write_predictions(
    folder: Path, corpus: Corpus, results: Mapping[str, Ruled], rules: Sequence[Rule]
) -> Path:
    def cells(item: int | None) -> list[object]:
        if item is None or not (found := results.get(corpus.texts[item])):
            return [None] * len(_COLUMNS)
        fired = " ".join(str(rule.id) for rule in rules if rule.instruction in found.fired)
        return [found.label, found.probability, " ".join(found.rationale), found.before, fired]

    rows = ([*row, *cells(item)] for row, item in zip(corpus.table.rows, corpus.items, strict=True))
    write_table(path := folder / OUTPUTS["predict"][0], joined_columns(corpus.table.columns, _COLUMNS), rows)
    return path


def _cells(corpus: Corpus, given: str | None, usual: str) -> list[str]:
    """A column, or blanks if none was asked for and the usual one is absent."""
    with suppress(*([] if given else [UsageError])):
        return [cell.strip() for cell in corpus.table.column(given or usual)]
    return [""] * len(corpus.items)


def _performance(said: list[str], labels: list[str], groups: list[str]) -> Performance | None:
    rows = [
        (guess == label, label, group)
        for guess, label, group in zip(said, labels, groups, strict=True)
        if guess and label
    ]
    grouped = [row for row in rows if row[2]]
    gap = tpr_gap(*zip(*grouped, strict=True)) if grouped else math.nan
    return Performance(sum(right for right, *_ in rows) / len(rows), gap) if rows else None


predict_fair_sync = sync_twin(predict_fair)
