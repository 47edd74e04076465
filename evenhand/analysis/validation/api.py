"""Exporting a sample for people to label, measuring a run against their labels, and its calibration plot."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis import agreement
from evenhand.analysis.agreement import bounded_mean
from evenhand.analysis.metrics import Figure, Values, level_for
from evenhand.analysis.tables import Cell, Results, as_files
from evenhand.analysis.validation.gold import Gold, read_gold
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Table, read_table
from evenhand.corpus.labels import Scale
from evenhand.corpus.table import folded, group_names
from evenhand.scaling.ranks import percentiles
from evenhand.workflows.annotation.study import Study

_MIN_TEXTS = 5
_MAX_GROUPS = 50
_SIGNED = "Signed error"
_ALPHA = "Krippendorff's \N{GREEK SMALL LETTER ALPHA}"
_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 20, 456, 280
_MAX_BINS, _MIN_PER_BIN = 10, 10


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
        note = list(_signed_error_notes(self.table))
        if self.left_out:
            note.append(f"{self.left_out:,} labelled rows have no score in the run, and are left out.")
        if any(cell is None for row in self.table.rows for cell in row):
            note.append(
                f"A measure is blank where it has under {_MIN_TEXTS} texts, or their labels do not vary."
            )
        return "\n\n".join([str(self.table), *note, f"Wrote {', '.join(map(str, self.files))}"])


def validate(
    folder: str | os.PathLike[str],
    gold: str | os.PathLike[str],
    *,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    ratings: Scale | None = None,
    by: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Validation:
    """Measure a run's agreement with people, and write it with a calibration plot.

    Args:
        folder: An annotation's.
        gold: A file of texts and labels: yes or no, or ratings on which higher is more biased.
        label_columns: One for each coder. By default those named `coder_*`, or else `label`.
        text_column: The gold file's column of texts, if it is not obvious.
        ratings: The lowest and highest rating, for labels that could be taken for something else.
        by: A column of either file. Each of its values gets a row.
        out: The folder for the report. By default, the annotation's.
    """
    with Audit(folder) as audit, audit.reading():
        basis = Basis.published(audit.transcript)
    study, target = _study(folder), Path(out or folder)
    if target.is_file():
        raise UsageError(f"{target} is a file; with --gold, give --out a folder for the report.")
    within = study.run.settings.get("within")
    if within and folded(by or "") != folded(within):
        raise UsageError(
            f"This run's scores compare only within each value of {within!r}; pass that column as --by."
        )
    source = read_table(gold)
    found = read_gold(source, study.corpus, label_columns, text_column, ratings, folder=folder)
    scores = study.measured[0][found.items]
    scored = ~np.isnan(scores)
    if scored.sum() < _MIN_TEXTS:
        raise UsageError(
            f"Only {scored.sum()} of the labelled texts have a score; label at least {_MIN_TEXTS}."
        )
    groups = _groups(source, found, study.corpus, by, is_within=bool(within)) if by else {}
    parts = [(name, scored & members) for name, members in groups.items()]
    table = _tabulate(study, found, by, parts if within else [("All", scored), *parts])
    contents = as_files([table], "validation")
    if not within:
        means, attribute = np.nanmean(found.labels[scored], axis=1), study.scorer.attribute
        svg = calibration_plot(scores[scored], means, study.cut, binary=found.is_binary, attribute=attribute)
        contents["calibration.svg"] = svg
    methods = f"We measured agreement with people's labels of {scored.sum():,} texts."
    with Audit(folder) as audit:
        finding = Finding(
            methods=methods, tables=[table.shown()], notes=[str(found.reading), *_signed_error_notes(table)]
        )
        members = {name: np.array(found.items)[chosen].tolist() for name, chosen in groups.items()}
        files = record_finding(
            audit.transcript,
            basis,
            "validate",
            finding,
            options={"by": by},
            inputs={"labels": found.for_record(), "groups": members},
            files=contents,
            out=out,
        )
    return Validation(table, found.unmatched + int((~scored).sum()), files)


def _groups(source: Table, gold: Gold, corpus: Corpus, by: str, *, is_within: bool) -> dict[str, Values]:
    """Which of the labelled texts each group has. A text counts once in each group that has a row of it."""
    is_theirs = source.has(by) and not is_within
    table, items = (source, gold.row_items) if is_theirs else (corpus.table, corpus.items)
    # Under --within, each spelling of a value was scored apart.
    names = [cell.strip() for cell in table.column(by)] if is_within else group_names(table.column(by))
    members: dict[str, list[int]] = {}
    labelled = set(gold.items)
    for name, item in zip(names, items, strict=True):
        if item is not None and item in labelled:
            members.setdefault(name or "(blank)", []).append(item)
    if len(members) > _MAX_GROUPS:
        raise UsageError(f"The column {by!r} has over {_MAX_GROUPS} values; give --by one with fewer.")
    return {name: np.isin(gold.items, members[name]) for name in sorted(members, key=folded)}


def _tabulate(study: Study, gold: Gold, by: str | None, parts: list[tuple[str, Values]]) -> Results:
    measures = measures_for(study.cut, binary=gold.is_binary, coders=gold.labels.shape[1])
    scores, errors = study.measured[0][gold.items], _signed_errors(study, gold)
    has_signed_error = bool(by) and not study.run.settings.get("within")
    rows: list[list[Cell]] = []
    for name, part in parts:
        figures: list[Cell] = [None] * (len(measures) + has_signed_error)
        if part.sum() >= _MIN_TEXTS:
            sample, scale = agreement.Sample.of(scores[part], gold.labels[part]), gold.reading.scale or (0, 1)
            figures = [agreement.estimate(measure, sample, scale) for measure in measures.values()]
            if has_signed_error:
                figures.append(agreement.bounded_mean(errors[part], (-1, 1), level_for(len(parts) - 1)))
        rows.append([name, int(part.sum()), *figures])
    columns = [by or "Rows", "Texts", *measures, *[_SIGNED] * has_signed_error]
    return Results("Agreement with people, with 95% bootstrap intervals", columns, rows, gold.reading)


def _signed_errors(study: Study, gold: Gold) -> Values:
    """The panel's flag less people's label or, for ratings or with no cut, the same in percentile ranks."""
    scores, labels = study.measured[0][gold.items], gold.by_item(len(study.corpus.texts))[gold.items]
    if gold.is_binary and study.cut is not None:
        return np.asarray((scores > study.cut) - labels)
    return np.asarray(percentiles(scores) - percentiles(np.where(np.isnan(scores), np.nan, labels)))


def _signed_error_notes(table: Results) -> Iterator[str]:
    if table.columns[-1] != _SIGNED:
        return
    yield (
        f"{_SIGNED} is above 0 where the panel finds more than people do, and below 0 where it finds less. "
        "Its intervals are widened so that all the groups' hold 95% of the time."
    )
    for name, *_, error in table.rows[1:]:
        if isinstance(error, Figure) and not error.low <= 0 <= error.high:
            side = "more" if error.value > 0 else "less"
            yield f"The panel finds {side} than people do in {excerpt(str(name))!r}."


def _study(folder: str | os.PathLike[str]) -> Study:
    with Audit(folder) as audit, audit.reading():
        return Study.published(audit.transcript)[0]


def measures_for(cut: float | None, *, binary: bool, coders: int) -> dict[str, agreement.Measure]:
    """The measures that apply, by name."""
    measures: dict[str, agreement.Measure] = {"AUC": agreement.auc} if binary else {}
    if binary and cut is not None:
        measures["F1"] = partial(agreement.f1, cut=cut)
        measures[_ALPHA] = partial(agreement.alpha_of_flags, cut=cut)
    elif not binary:
        measures[_ALPHA] = agreement.alpha_of_ranks
    measures["Spearman"] = agreement.spearman
    if coders > 1:
        measures["Among coders"] = agreement.alpha_among_coders
    return measures


def calibration_plot(
    scores: Values, labels: Values, cut: float | None, *, binary: bool, attribute: str = ""
) -> str:
    """People's mean label in bins of equal size along the scale, with 95% intervals."""
    low, high = (0.0, 1.0) if binary else (float(labels.min()), float(labels.max()))

    def x(score: float) -> str:
        return f"{_LEFT + _WIDTH * (score + 1) / 2:.1f}"

    def y(label: float) -> str:
        return f"{_TOP + _HEIGHT * (1 - (label - low) / (high - low or 1)):.1f}"

    bins = np.array_split(np.argsort(scores), min(max(len(scores) // _MIN_PER_BIN, 1), _MAX_BINS))
    points = [(x(scores[rows].mean()), bounded_mean(labels[rows], (low, high))) for rows in bins]
    bottom, line = _TOP + _HEIGHT, " ".join(f"{at},{y(mean.value)}" for at, mean in points)
    high_in = f"high in {attribute}" if attribute else "biased"
    title = f"Share that people call {high_in}" if binary else "People's mean rating"
    parts = [
        *(
            f'<path d="M{_LEFT} {y(tick)}h{_WIDTH}" stroke="#ddd"/>'
            f'<text x="{_LEFT - 20}" y="{y(tick)}" dy="4">{tick:.2f}</text>'
            for tick in np.linspace(low, high, 5)
        ),
        *(f'<text x="{x(tick)}" y="{bottom + 18}">{tick:g}</text>' for tick in np.linspace(-1, 1, 5)),
        *(
            f'<path d="M{x(at)} {_TOP}V{bottom}" stroke="#b8402a" stroke-dasharray="4"/>'
            f'<text x="{x(at)}" y="{_TOP - 6}">cut</text>'
            for at in ([] if cut is None else [cut])
        ),
        f'<polyline points="{line}" fill="none" stroke="#2b62a8"/>',
        *(
            f'<path d="M{at} {y(mean.low)}V{y(mean.high)}" stroke="#2b62a8"/>'
            f'<circle cx="{at}" cy="{y(mean.value)}" r="4" fill="#2b62a8"/>'
            for at, mean in points
        ),
        f'<text x="{x(0)}" y="{bottom + 40}">The panel\'s score ({len(scores):,} texts)</text>',
        f'<text transform="translate(16 {_TOP + _HEIGHT // 2}) rotate(-90)">{title}</text>',
    ]
    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 352" {font}>'
    return "\n".join([head, '<rect width="540" height="352" fill="#fff"/>', *parts, "</svg>\n"])
