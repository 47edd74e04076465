"""Measuring a run against people's labels."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis import agreement
from evenhand.analysis.metrics import Figure, Values, level_for
from evenhand.analysis.scores import Scores
from evenhand.analysis.tables import Cell, Results, as_files
from evenhand.analysis.validation.calibration import calibration_plot
from evenhand.analysis.validation.classes import ALPHA, class_tables, read_classes
from evenhand.analysis.validation.gold import Gold, read_gold
from evenhand.analysis.validation.stand_in import EPSILON, StandIn, against_coders
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.errors import UsageError
from evenhand.core.markdown import inline
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Table, read_table
from evenhand.corpus.labels import Scale
from evenhand.corpus.table import folded, group_names

_MIN_TEXTS = 5
_MAX_GROUPS = 50
_SIGNED = "Signed error"


@dataclass(frozen=True)
class Validation:
    """Agreement with people, and the files that report it."""

    table: Results
    left_out: int
    """Labelled rows whose text has no score in the run."""
    files: list[Path]
    lead: str = ""
    """The result, in plain words."""
    details: list[Results] = field(default_factory=list)
    """Further tables. A category has one for its classes, and then its confusion matrix."""
    notes: list[str] = field(default_factory=list)
    stand_in: StandIn | None = None
    """With three or more coders, whether the panel can stand in for one."""

    def to_pandas(self) -> Any:
        """The table, with the ends of each interval in columns of their own."""
        return self.table.to_pandas()

    def __str__(self) -> str:
        note = [*map(str, self.details), *map(inline, self.notes), *_signed_error_notes(self.table)]
        if self.left_out:
            note.append(f"{self.left_out:,} labelled rows have no score in the run, and are left out.")
        if any(cell is None for row in self.table.rows for cell in row):
            note.append(
                f"A measure is blank where it has under {_MIN_TEXTS} texts, or their labels do not vary."
            )
        return "\n\n".join(
            [inline(self.lead), str(self.table), *note, f"Wrote {', '.join(map(str, self.files))}"]
        )


def validate(
    folder: str | os.PathLike[str],
    gold: str | os.PathLike[str],
    *,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    ratings: Scale | None = None,
    by: str | None = None,
    column: str | None = None,
    epsilon: float = EPSILON,
    out: str | os.PathLike[str] | None = None,
) -> Validation:
    """Measure a run's agreement with people, and write it with a calibration plot.

    Args:
        folder: A run's.
        gold: A file of texts and labels: yes or no, or ratings on which higher is more, or classes.
        label_columns: One for each coder. By default those named `coder_*`, or else `label`.
        text_column: The gold file's column of texts, if it is not obvious.
        ratings: The lowest and highest rating, for labels that could be taken for something else.
        by: A column of either file. Each of its values gets a row.
        column: A flag, a number or a category among any workflow's results. By default, an annotation's
            scores, or else the only such column.
        epsilon: How far the panel may trail a coder and still stand in for one: 0.2 for experts.
        out: The folder for the report. By default, the run's.
    """
    with Audit(folder) as audit, audit.reading():
        before, study = Basis.published(audit.transcript), Scores.read(audit, column)
    basis, target = study.basis(before), Path(out or folder)
    if target.is_file():
        raise UsageError(f"{target} is a file; with --gold, give --out a folder for the report.")
    within = study.run.settings.get("within")
    if within and folded(by or "") != folded(within):
        raise UsageError(
            f"This run's scores compare only within each value of {within!r}; pass that column as --by."
        )
    source = read_table(gold)
    if study.column and study.classes:
        if ratings:
            raise UsageError(f"The column {study.column.name!r} is a category; leave out --ratings.")
        named = read_classes(source, study.column, label_columns, text_column, folder=folder)
        found = named.gold
    else:
        named, found = (
            None,
            read_gold(source, study.corpus, label_columns, text_column, ratings, folder=folder),
        )
    scores = study.values[found.items]
    scored = ~np.isnan(scores)
    if scored.sum() < _MIN_TEXTS:
        raise UsageError(
            f"Only {scored.sum()} of the labelled texts have a score; label at least {_MIN_TEXTS}."
        )
    groups = _groups(source, found, study.corpus, by, is_within=bool(within)) if by else {}
    parts = [(name, scored & members) for name, members in groups.items()]
    parts = parts if within else [("All", scored), *parts]
    if named:
        table, *details = class_tables(scores, named, by, parts)
        ties = int((named.shares[scored].max(axis=1) < 1).sum())
        notes = named.notes + [f"Texts on which the coders are tied are left out: {ties:,}."] * bool(ties)
    else:
        table, details, notes = _tabulate(study, found, by, parts), [], []
    name = f" {study.column.name}" if study.column else ""
    stem, sentence = re.sub(r"\W+", "-", name.lower()).rstrip("-")[:50], _sentence(study, table, bool(within))
    tested = None if within else against_coders(found, scores, study.cut, epsilon, are_classes=bool(named))
    stand_in = tested if isinstance(tested, StandIn) else None
    notes = [*notes, *found.weighting, *([tested] if isinstance(tested, str) else [])]
    if stand_in:
        sentence, details = f"{stand_in.answer} {sentence}", [*details, *stand_in.tables()]
        notes += stand_in.notes
    contents = as_files([table, *details], f"validation{stem}")
    report = [inline(sentence), contents[f"validation{stem}.md"].rstrip(), *map(inline, notes)]
    contents[f"validation{stem}.md"] = "\n\n".join(report) + "\n"
    if not (within or named or (study.column and study.column.kind == "flag")):
        means, ends = np.nanmean(found.labels[scored], axis=1), (-1.0, 1.0)
        if study.column:
            ends = float(scores[scored].min()), float(scores[scored].max())
        contents[f"calibration{stem}.svg"] = calibration_plot(
            scores[scored],
            means,
            study.cut,
            binary=found.is_binary,
            attribute=study.attribute,
            ends=ends,
            weights=found.weights[scored],
        )
    whose = f"the column{name}'s " if name else ""
    methods = f"We measured {whose}agreement with people's labels of {scored.sum():,} texts."
    methods = " ".join([methods, *found.weighting, *([stand_in.methods] if stand_in else [])])
    with Audit(folder) as audit:
        finding = Finding(
            lead=sentence,
            methods=methods,
            tables=[each.shown() for each in (table, *details)],
            notes=[*([] if named else [str(found.reading)]), *notes, *_signed_error_notes(table)],
        )
        members = {name: np.array(found.items)[chosen].tolist() for name, chosen in groups.items()}
        files = record_finding(
            audit.transcript,
            basis,
            "validate",
            finding,
            name=f"validate{name}",
            options={"by": by, "epsilon": epsilon} | ({"column": study.column.name} if study.column else {}),
            inputs={"labels": (named or found).for_record(), "groups": members},
            files=contents,
            out=out,
        )
    return Validation(
        table, found.unmatched + int((~scored).sum()), files, sentence, details, notes, stand_in
    )


def _sentence(study: Scores, table: Results, is_within: bool) -> str:
    """The first row's main measures, in words."""
    row = dict(zip(table.columns, table.rows[0], strict=True))
    subject = f"the column {study.column.name}" if study.column else "the panel"
    where = f" in {excerpt(str(table.rows[0][0]))}" if is_within else ""
    start = f"Against people's labels of {table.rows[0][1]:,} texts{where}, {subject} has"
    words = {"Accuracy": "an accuracy", "F1": "an F1", "AUC": "an AUC", ALPHA: f"a {ALPHA}"}
    said = [f"{words[name]} of {row[name]}" for name in words if row.get(name) is not None]
    return f"{start} {' and '.join(said[:2]) or 'no measure of agreement, as they are too few or all alike'}."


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


def _tabulate(study: Scores, gold: Gold, by: str | None, parts: list[tuple[str, Values]]) -> Results:
    measures = measures_for(study.cut, binary=gold.is_binary, coders=gold.labels.shape[1])
    scores, errors = study.values[gold.items], _signed_errors(study, gold)
    has_signed_error = bool(by) and not study.run.settings.get("within")
    rows: list[list[Cell]] = []
    for name, part in parts:
        figures: list[Cell] = [None] * (len(measures) + has_signed_error)
        if part.sum() >= _MIN_TEXTS:
            sample, scale = agreement.Sample.of(scores[part], gold.labels[part]), gold.reading.scale or (0, 1)
            figures = [
                agreement.estimate(measure, sample, scale, gold.weights[part])
                for measure in measures.values()
            ]
            if has_signed_error:
                figures.append(
                    agreement.bounded_mean(
                        errors[part], (-1, 1), level_for(len(parts) - 1), gold.weights[part]
                    )
                )
        rows.append([name, int(part.sum()), *figures])
    columns = [by or "Rows", "Texts", *measures, *[_SIGNED] * has_signed_error]
    return Results("Agreement with people, with 95% bootstrap intervals", columns, rows, gold.reading)


def _signed_errors(study: Scores, gold: Gold) -> Values:
    """The panel's flag less people's label or, for ratings or with no cut, the same in percentile ranks."""
    scores, labels = study.values[gold.items], gold.by_item(len(study.corpus.texts))[gold.items]
    if gold.is_binary and study.cut is not None:
        return np.asarray((scores > study.cut) - labels)
    ours, theirs = (
        agreement.weighted_ranks(np.where(np.isnan(scores), np.nan, each), gold.weights)
        for each in (scores, labels)
    )
    return np.asarray(ours - theirs)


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


def measures_for(cut: float | None, *, binary: bool, coders: int) -> dict[str, agreement.Measure]:
    """The measures that apply, by name."""
    measures: dict[str, agreement.Measure] = {"AUC": agreement.auc} if binary else {}
    if binary and cut is not None:
        measures["F1"] = partial(agreement.f1, cut=cut)
        measures[ALPHA] = partial(agreement.alpha_of_flags, cut=cut)
    elif not binary:
        measures[ALPHA] = agreement.alpha_of_ranks
    measures["Spearman"] = agreement.spearman
    if coders > 1:
        measures["Among coders"] = agreement.alpha_among_coders
    return measures
