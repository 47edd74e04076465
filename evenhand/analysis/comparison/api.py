"""Comparing the groups of a run's texts, and judging the sample of people's labels that corrects them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evenhand.analysis.comparison.estimates import Means, differences_of, estimate_means
from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.results import Comparison, Line, plot
from evenhand.analysis.comparison.samples import label_notes, max_labels_needed, why_not_random
from evenhand.analysis.scores import Scores
from evenhand.analysis.validation.gold import read_gold
from evenhand.audit import Audit, reviews
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.labels import Scale
from evenhand.scaling import Floats

_UNCORRECTED = (
    "These intervals leave out the panel's own error, which can differ between groups and so make or hide "
    "a gap. To correct for it, have people label the sample that the command validate draws, and pass it as "
    "--gold."
)


def compare(
    folder: str | os.PathLike[str],
    by: str,
    *,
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
        folder: An annotation's.
        by: The column of its input that names the groups.
        gold: People's labels of a random sample, as for `validate`. They correct the panel's estimates.
        label_columns, text_column: The gold file's, if they are not obvious.
        ratings: The lowest and highest rating, for labels that could be taken for something else.
        group_column: Texts that share a value in this column, such as an article, are not independent.
        width: Also say how many labels would make each difference's interval this wide.
        out: The folder for the report and the plot. By default, the annotation's.
    """
    if gold is None and (label_columns or text_column or ratings):
        raise UsageError("--label-column, --text-column and --ratings need --gold, the file of labels.")
    if gold is not None and Path(gold).name == reviews.FILE_NAME:
        raise UsageError(
            "The review queue is not a random sample; label the one that `evenhand validate` draws."
        )
    with Audit(folder) as audit:
        basis, inputs = Basis.published(audit.transcript), {}
        study = Scores.read(audit)
        groups, labels, notes = Groups.of(study, by, group_column), None, [_UNCORRECTED]
        reading, problem, is_share = None, None, study.cut is not None
        if gold is not None:
            found = read_gold(
                read_table(gold), study.corpus, label_columns, text_column, ratings, folder=folder
            )
            labels, reading, is_share = found.by_item(len(study.corpus.texts)), found.reading, found.is_binary
            problem = why_not_random(study, groups, audit.folder, Path(gold), labels)
            notes, inputs = [str(reading)], {"labels": found.for_record()}
            if found.unmatched:
                notes.append(f"Labelled rows that are not in the run are left out: {found.unmatched:,}.")
        means = estimate_means(study, groups, labels, is_share)
        notes += [*_run_warnings(study), *groups.notes]
        if problem:
            means = {name: own | {"labels": None, "corrected": None} for name, own in means.items()}
        notes += [problem] if problem else label_notes(means, groups, labels, width)
        comparison = replace(
            _tabulate(study, by, groups, labels, is_share, means, notes), labels_read=reading
        )
        tables = [table.shown() for table in comparison.tables()]
        methods = _methods(by, groups, None if labels is None or problem else int((~np.isnan(labels)).sum()))
        finding = Finding(methods=methods, tables=tables, notes=comparison.notes, plot=plot(comparison))
        files = record_finding(
            audit.transcript,
            basis,
            "compare",
            finding,
            name=f"compare {by}",
            options={"by": by, "group_column": group_column, "width": width},
            inputs=inputs,
            files=_files(comparison, finding.plot),
            out=out,
        )
    return replace(comparison, files=files)


def labels_needed(folder: str | os.PathLike[str], by: str, width: float) -> int:
    """How many random labels make each difference of shares this wide, even if the panel is of no help."""
    with Audit(folder) as audit:
        study = Scores.read(audit)
    texts = int((~np.isnan(study.values)).sum())
    return max_labels_needed(Groups.of(study, by, None), width, texts) or texts


def _tabulate(
    study: Scores,
    by: str,
    groups: Groups,
    labels: Floats | None,
    is_share: bool,
    means: Means,
    notes: list[str],
) -> Comparison:
    lines, differences = [], differences_of(means)
    for name, items in groups.items.items():
        labelled = {} if labels is None else {"labelled": int((~np.isnan(labels[items])).sum())}
        figures = {method: mean.interval() if mean else None for method, mean in means[name].items()}
        lines.append(Line({"group": name, "texts": len(items), **labelled}, figures))
    if len(differences) > 1:
        notes = [
            *notes,
            f"The {len(differences)} differences' intervals are widened so that all hold 95% of the time.",
        ]
    high = f"high in {study.summary.attribute}" if study.summary.attribute else "biased"
    if labels is not None:
        measure, headline = f"Share {high}" if is_share else "People's mean rating", "corrected"
    else:
        measure, headline = (
            (f"Share flagged as {high}", "panel") if is_share else ("Mean score", "mean_score")
        )
    return Comparison(by, measure, headline, lines, differences, notes)


def _run_warnings(study: Scores) -> Iterator[str]:
    trust = study.summary.trust
    yield from (f"Warning: {warning}" for warning in (trust.warnings if trust else ()))
    if not study.summary.complete:
        yield "Warning: the run is not complete."


def _methods(by: str, groups: Groups, labelled: int | None) -> str:
    clusters = f", clustered by {groups.cluster_column}" if groups.cluster_column else ""
    correction = (
        "These intervals leave out the panel's own error."
        if labelled is None
        else f"Estimates were corrected with people's labels of {labelled:,} texts, by power-tuned "
        "prediction-powered inference on the panel's scores (Angelopoulos et al., 2023)."
    )
    return (
        f"We compared {len(groups.items)} groups of {by}, with jackknife errors{clusters} and Bonferroni's "
        f"adjustment of the differences. {correction}"
    )


def _files(comparison: Comparison, svg: str) -> dict[str, str]:
    stem = re.sub(r"\W+", "-", f"comparison {comparison.by}".lower()).strip("-")[:60]
    contents = {"md": f"{comparison}\n", "json": json.dumps(comparison.to_json(), indent=2), "svg": svg}
    return {f"{stem}.{suffix}": content for suffix, content in contents.items()}
