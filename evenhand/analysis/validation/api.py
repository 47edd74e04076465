"""Exporting a sample for people to label, and measuring a run against their labels."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from evenhand.analysis.metrics import Figure, Values, alpha, auc, bootstrap, f1
from evenhand.analysis.tables import Cell, Results, save
from evenhand.analysis.validation.gold import CODER, Gold, read_gold
from evenhand.analysis.validation.plot import calibration_plot
from evenhand.audit import Audit
from evenhand.audit.findings import Finding, keep_finding
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import read_table, write_table
from evenhand.runs.outputs import writing_report
from evenhand.scaling.ranks import percentiles, spearman
from evenhand.workflows.annotation.study import Study

_FEWEST = 5
_MOST_GROUPS = 50
_SIGNED = "Signed error"
_ALPHA = "Krippendorff's \N{GREEK SMALL LETTER ALPHA}"


@dataclass(frozen=True)
class Validation:
    """Agreement with people, and the files that report it."""

    table: Results
    left_out: int
    """Labelled rows whose text has no score in the run."""
    files: list[Path]

    def to_pandas(self) -> Any:
        """The table, with the ends of each interval in columns of their own."""
        return self.table.to_pandas()

    def __str__(self) -> str:
        note = list(_leans(self.table))
        if self.left_out:
            note.append(f"{self.left_out:,} labelled rows have no score in the run, and are left out.")
        if any(cell is None for row in self.table.rows for cell in row):
            note.append(
                f"A measure is blank where it has under {_FEWEST} texts, or their labels do not vary."
            )
        return "\n\n".join([str(self.table), *note, f"Wrote {', '.join(map(str, self.files))}"])


def export_for_coding(
    folder: str | os.PathLike[str],
    *,
    sample: int = 200,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> Path:
    """Write a random sample of a run's texts, in random order and with nothing else, for people to label."""
    study, path = _study(folder), Path(out or Path(folder, "to_code.csv"))
    if sample < 1:
        raise UsageError("Use a --sample of 1 or more.")
    if path.exists():
        raise UsageError(
            f"{path} exists, and may hold labels; pass it as --gold, or give --out another name."
        )
    scored = sorted(
        {item for item in study.corpus.items if item is not None and not np.isnan(study.measured[0][item])}
    )
    Random(seed).shuffle(scored)
    columns = [study.corpus.by_item(name) for name in (study.corpus.text_column, *study.corpus.beside)]
    rows = ([*(column[item] for column in columns), "", ""] for item in scored[:sample])
    write_table(path, ["text", *study.corpus.beside, f"{CODER}1", f"{CODER}2"], rows)
    return path


def validate(
    folder: str | os.PathLike[str],
    gold: str | os.PathLike[str],
    *,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    by: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Validation:
    """Measure a run's agreement with people, and write it with a calibration plot.

    Args:
        folder: An annotation's.
        gold: A file of texts and labels: yes or no, or ratings on which higher is more biased.
        label_columns: One for each coder. By default those named `coder_*`, or else `label`.
        text_column: The gold file's column of texts, if it is not obvious.
        by: A column of either file. Each of its values gets a row.
        out: The folder for the report. By default, the annotation's.
    """
    study, target = _study(folder), Path(out or folder)
    if target.is_file():
        raise UsageError(f"{target} is a file; with --gold, give --out a folder for the report.")
    found = read_gold(read_table(gold), study.corpus, label_columns, text_column, by)
    scores, groups = study.measured[0][found.items], np.array(found.groups)
    if (scored := ~np.isnan(scores)).sum() < _FEWEST:
        raise UsageError(f"Only {scored.sum()} of the labelled texts have a score; label at least {_FEWEST}.")
    parts = [
        ("All", scored),
        *((name or "(blank)", scored & (groups == name)) for name in sorted(set(found.groups)) if by),
    ]
    if len(parts) > _MOST_GROUPS + 1:
        raise UsageError(f"The column {by!r} has over {_MOST_GROUPS} values; give --by one with fewer.")
    measures = _measures(study.cut, binary=found.is_binary, coders=found.labels.shape[1])
    errors = _signed_errors(study, found)
    rows: list[list[Cell]] = []
    for name, part in parts:
        figures = (_figure(measure, scores[part], found.labels[part]) for measure in measures.values())
        lean = [bootstrap(np.mean, errors[part]) if part.sum() >= _FEWEST else None] if by else []
        rows.append([name, int(part.sum()), *figures, *lean])
    table = Results(
        "Agreement with people, with 95% bootstrap intervals",
        [by or "Rows", "Texts", *measures, *[_SIGNED] * bool(by)],
        rows,
    )
    save([table], target, "validation")
    with writing_report(target / "calibration.svg", target) as stream:
        means = np.nanmean(found.labels[scored], axis=1)
        stream.write(
            calibration_plot(
                scores[scored], means, study.cut, binary=found.is_binary, attribute=study.scorer.attribute
            )
        )
    files = [target / name for name in ("validation.md", "validation.json", "calibration.svg")]
    methods = f"We measured agreement with people's labels of {scored.sum():,} texts."
    with Audit(folder) as audit:
        finding = Finding(methods=methods, tables=[table.shown()], notes=list(_leans(table)))
        keep_finding(audit.transcript, study.run.id, "validate", finding)
    return Validation(table, found.unmatched + int((~scored).sum()), files)


def _signed_errors(study: Study, gold: Gold) -> Values:
    """The panel's flag less people's label or, for ratings or with no cut, the same in percentile ranks."""
    scores, labels = study.measured[0][gold.items], gold.by_item(len(study.corpus.texts))[gold.items]
    if gold.is_binary and study.cut is not None:
        return np.asarray((scores > study.cut) - labels)
    return np.asarray(percentiles(scores) - percentiles(np.where(np.isnan(scores), np.nan, labels)))


def _leans(table: Results) -> Iterator[str]:
    if table.columns[-1] != _SIGNED:
        return
    yield f"{_SIGNED} is above 0 where the panel finds more than people do, and below 0 where it finds less."
    for name, *_, error in table.rows[1:]:
        if isinstance(error, Figure) and not error.low <= 0 <= error.high:
            side = "more" if error.value > 0 else "less"
            yield f"The panel finds {side} than people do in {excerpt(str(name))!r}."


def _study(folder: str | os.PathLike[str]) -> Study:
    with Audit(folder) as audit, audit.reading():
        return Study.published(audit.transcript)[0]


def _measures(cut: float | None, *, binary: bool, coders: int) -> dict[str, Callable[[Values, Values], Any]]:
    """The measures that apply, by name. Each takes the scores and every coder's labels."""

    def by_majority(metric: Callable[[Values, Values], float]) -> Callable[[Values, Values], float]:
        def measure(scores: Values, labels: Values) -> float:
            means = np.nanmean(labels, axis=1)
            return metric(means[means != 0.5] > 0.5, scores[means != 0.5])  # A tie is no label.

        return measure

    measures: dict[str, Callable[[Values, Values], Any]] = {"AUC": by_majority(auc)} if binary else {}
    if binary and cut is not None:
        measures["F1"] = by_majority(lambda biased, scores: f1(biased, scores > cut))
        measures[_ALPHA] = by_majority(
            lambda biased, scores: alpha(np.c_[biased, scores > cut].astype(float))
        )
    elif not binary:
        measures[_ALPHA] = lambda scores, labels: alpha(
            np.c_[percentiles(scores), percentiles(np.nanmean(labels, axis=1))]
        )
    measures["Spearman"] = lambda scores, labels: spearman(scores, np.nanmean(labels, axis=1))
    if coders > 1:
        measures["Among coders"] = lambda _, labels: alpha(labels)
    return measures


def _figure(measure: Callable[[Values, Values], Any], scores: Values, labels: Values) -> Cell:
    if len(scores) < _FEWEST or np.isnan(measure(scores, labels)):
        return None
    return bootstrap(measure, scores, labels)
