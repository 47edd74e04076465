"""Comparing the groups of a run's texts, or following them over time, and recording what was found."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analysis.comparison import wording
from evenhand.analysis.comparison.estimates import (
    Means,
    estimate_differences,
    estimate_means,
    estimate_trend,
)
from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.labels import Labelling, as_part, measures_of
from evenhand.analysis.comparison.results import Comparison, Line, Trend, plot
from evenhand.analysis.comparison.robustness import Robustness
from evenhand.analysis.comparison.samples import label_notes, max_labels_needed
from evenhand.analysis.comparison.trend_plot import plot_trend
from evenhand.analysis.comparison.variants import earlier_runs, for_each_referee, record
from evenhand.analysis.scores import Scores
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.corpus.labels import Scale
from evenhand.scaling import Floats

_UNCORRECTED = (
    "These intervals leave out the panel's own error, which can differ between groups and so make or hide "
    "a gap. To correct for it, have people label the sample that the command validate draws, and pass it as "
    "--gold."
)


def compare(
    folder: str | os.PathLike[str],
    by: str | None = None,
    *,
    column: str | None = None,
    referees: bool | None = None,
    controls: Sequence[str] = (),
    trend: str | None = None,
    gold: str | os.PathLike[str] | None = None,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    ratings: Scale | None = None,
    group_column: str | None = None,
    width: float | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Each group's share of flagged texts and mean score, and the differences between groups.

    Args:
        folder: A run's.
        by: The column of its input that names the groups. It may be left out with `trend`.
        column: A flag, a number or a category among any workflow's results. By default, an annotation's
            scores, or else the only such column.
        referees: Also give the gaps under each referee. By default, where that takes little time.
        controls: Columns of numbers or categories to hold fixed in the differences and the trend.
        trend: A column of dates. Each group gets its slope over them.
        gold: People's labels of a random sample, as for `validate`. They correct the panel's estimates.
        label_columns, text_column: The gold file's, if they are not obvious.
        ratings: The lowest and highest rating, for labels that could be taken for something else.
        group_column: Texts that share a value in this column, such as an article, are not independent.
        width: Also say how many labels would make each difference's interval this wide.
        out: The folder for the report and the plot. By default, the run's.
    """
    controls = [controls] if isinstance(controls, str) else list(controls)
    if by is None and trend is None:
        raise UsageError("Give --by, the column that names the groups, or --trend, a column of dates.")
    if width is not None and (controls or trend):
        raise UsageError("--width plans for plain differences; use it without --control and --trend.")
    labelling = Labelling(gold, label_columns, text_column, ratings)
    with Audit(folder) as audit:
        before, study = Basis.published(audit.transcript), Scores.read(audit, column)
        if study.classes and (trend or width is not None):
            raise UsageError(
                f"--trend and --width need a flag or a number, and {study.attribute!r} is a category."
            )
        groups = Groups.of(study, by, group_column, controls, trend)
        found = labelling.read(study, groups, audit.folder)
        basis, inputs = study.basis(before), {"labels": found.record} if found else {}
        problem, weights = (found.problem, found.weights) if found else (None, None)
        is_share = bool(study.classes) or (found.gold.is_binary if found else study.cut is not None)
        notes = [*(found.notes if found else [_UNCORRECTED]), *study.warnings, *groups.notes]
        notes += earlier_runs(audit, study)
        measure, headline = _measure(study, found is not None, is_share)
        parts, lines, differences, slopes = measures_of(study, found), [], [], None
        for part, own, labels in parts:
            means = estimate_means(own, groups, labels, is_share, weights)
            if problem:
                means = {name: each | {"labels": None, "corrected": None} for name, each in means.items()}
            said = [problem] if problem else label_notes(means, groups, labels, width, weights is not None)
            notes += (f"For {part}: {note}" if part and "worth" in note else note for note in said)
            usable = np.full(len(own.values), np.nan) if problem else labels
            lines += as_part(_group_lines(groups, labels, means), part, own)
            gaps = estimate_differences(own, groups, usable, is_share, weights, len(parts)) if by else []
            differences += as_part(gaps, part, own)
            slopes = estimate_trend(own, groups, usable, is_share, weights) if trend else None
        by_referee = for_each_referee(audit, study, groups, found, referees)
        notes = [*dict.fromkeys(notes), *([by_referee] if isinstance(by_referee, str) else [])]
        comparison = Comparison(
            by,
            measure,
            headline,
            lines,
            differences,
            [*notes, *_widening_notes(differences, slopes)],
            labels_read=found.gold.reading if found and not study.classes else None,
            column=study.column.name if study.column else None,
            controls=[control.name for control in groups.controls],
            trend=slopes,
        )
        comparison = replace(comparison, lead=wording.lead(comparison))
        labelled = None if found is None or problem else len(found.gold.items)
        finding = Finding(
            lead=comparison.lead,
            methods=wording.methods(comparison, groups, labelled, weights is not None),
            tables=[table.shown() for table in comparison.tables()],
            notes=comparison.notes,
            plot=(slopes and plot_trend(slopes, measure)) or plot(comparison),
        )
        files = record_finding(
            audit.transcript,
            basis,
            "compare",
            finding,
            name=f"compare {_subject(comparison)}",
            options={
                "by": by,
                "group_column": group_column,
                "width": width,
                "controls": controls,
                "trend": trend,
                "column": comparison.column,
            },
            inputs=inputs,
            files=_files(comparison, finding.plot),
            out=out,
        )
        if isinstance(by_referee, Robustness):
            options = {"by": by, "group_column": group_column, "controls": controls}
            comparison = replace(comparison, referees=record(audit, basis, by_referee, options, inputs, out))
    return replace(comparison, files=files)


def labels_needed(folder: str | os.PathLike[str], by: str, width: float, *, column: str | None = None) -> int:
    """How many random labels make each difference of shares this wide, even if the panel is of no help."""
    with Audit(folder) as audit:
        study = Scores.read(audit, column)
    texts = int((~np.isnan(study.values)).sum())
    return max_labels_needed(Groups.of(study, by, None), width, texts) or texts


def _group_lines(groups: Groups, labels: Floats | None, means: Means) -> list[Line]:
    lines = []
    for name, items in groups.items.items():
        labelled = {} if labels is None else {"labelled": int((~np.isnan(labels[items])).sum())}
        figures = {method: mean.interval() if mean else None for method, mean in means[name].items()}
        lines.append(Line({"group": name, "texts": len(items), **labelled}, figures))
    return lines


def _widening_notes(differences: list[Line], trend: Trend | None) -> Iterator[str]:
    for kind, lines in (("differences", differences), ("slopes", trend.slopes if trend else [])):
        if len(lines) > 1:
            yield f"The {len(lines)} {kind}' intervals are widened so that all hold 95% of the time."


def _measure(study: Scores, has_labels: bool, is_share: bool) -> tuple[str, str]:
    """What the headline figures estimate, and their method."""
    if study.column and is_share and (study.classes or study.column.kind == "flag"):
        which = f"in each class of {study.attribute}" if study.classes else f"with {study.attribute}"
        return f"Share {which}", "corrected" if has_labels else "panel"
    if study.column and not has_labels:
        return f"Mean {study.attribute}", "mean_score"
    high = f"high in {study.attribute}" if study.attribute else "biased"
    if has_labels:
        return f"Share {high}" if is_share else "People's mean rating", "corrected"
    return (f"Share flagged as {high}", "panel") if is_share else ("Mean score", "mean_score")


def _subject(comparison: Comparison) -> str:
    """What tells a comparison from the folder's others, so that it does not take their place."""
    of = comparison.column and f"of {comparison.column}"
    over = comparison.trend and f"over {comparison.trend.column}"
    given = comparison.controls and f"given {' '.join(sorted(comparison.controls))}"
    return " ".join(part for part in (comparison.by, of, over, given) if part)


def _files(comparison: Comparison, svg: str) -> dict[str, str]:
    stem = re.sub(r"\W+", "-", f"comparison {_subject(comparison)}".lower()).strip("-")
    if len(stem) > 60:
        stem = f"{stem[:51]}-{digest(stem)[:8]}"
    contents = {"md": f"{comparison}\n", "json": json.dumps(comparison.to_json(), indent=2), "svg": svg}
    return {f"{stem}.{suffix}": content for suffix, content in contents.items()}
