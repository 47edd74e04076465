"""Comparing the groups of a run's texts, and judging the sample of people's labels that corrects them."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from evenhand.analysis.comparison.groups import Groups, Scores
from evenhand.analysis.comparison.inference import Ints, Mean, difference, estimate_mean
from evenhand.analysis.comparison.results import Comparison, Line, plot
from evenhand.analysis.metrics import level_for
from evenhand.analysis.validation.gold import read_gold
from evenhand.audit import Audit, reviews
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.audit.reviews import read_reviews
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.labels import Scale
from evenhand.corpus.table import listed
from evenhand.scaling import Floats
from evenhand.workflows.annotation.outputs import REVIEWED_SCORES

_MIN_LABELS = 10
_UNCORRECTED = (
    "These intervals leave out the panel's own error, which can differ between groups and so make or hide "
    "a gap. To correct for it, have people label the sample that the command validate draws, and pass it as "
    "--gold."
)
Means = dict[str, dict[str, Mean | None]]
"""By group, and then by method."""
_SIGNIFICANCE = 0.001
_FIX = "Nothing is estimated from them: that needs a random sample, such as the command validate draws."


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
            found = read_gold(read_table(gold), study.corpus, label_columns, text_column, ratings)
            labels, reading, is_share = found.by_item(len(study.corpus.texts)), found.reading, found.is_binary
            problem = why_not_random(study, groups, audit.folder, Path(gold), labels)
            notes, inputs = [str(reading)], {"labels": found.for_record()}
            if found.unmatched:
                notes.append(f"Labelled rows that are not in the run are left out: {found.unmatched:,}.")
        means = _estimate(study, groups, labels, is_share)
        notes += [*_run_warnings(study), *groups.notes]
        if problem:
            means = {name: own | {"labels": None, "corrected": None} for name, own in means.items()}
        notes += [problem] if problem else _label_notes(means, groups, labels, width)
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
    return _max_labels_needed(Groups.of(study, by, None), width, texts) or texts


def _estimate(study: Scores, groups: Groups, labels: Floats | None, is_share: bool) -> Means:
    means: Means = {}
    for name, items in groups.items.items():
        scores, clusters = study.values[items], groups.clusters[name]
        own = means.setdefault(name, {"mean_score": estimate_mean(scores, clusters, is_share=False)})
        if is_share and study.cut is not None:
            own["panel"] = estimate_mean((scores > study.cut).astype(float), clusters, is_share=True)
        if labels is not None:
            values = labels[items]
            are_enough = len(np.unique(clusters[~np.isnan(values)])) >= _MIN_LABELS
            for method, predictions in (("labels", None), ("corrected", scores)):
                own[method] = (
                    estimate_mean(values, clusters, predictions, is_share=is_share) if are_enough else None
                )
    if labels is not None and not any(own["labels"] for own in means.values()):
        raise UsageError(f"No group has {_MIN_LABELS} independent labelled texts; label more.")
    return means


def _tabulate(
    study: Scores,
    by: str,
    groups: Groups,
    labels: Floats | None,
    is_share: bool,
    means: Means,
    notes: list[str],
) -> Comparison:
    lines, differences = [], []
    for name, items in groups.items.items():
        labelled = {} if labels is None else {"labelled": int((~np.isnan(labels[items])).sum())}
        figures = {method: mean.interval() if mean else None for method, mean in means[name].items()}
        lines.append(Line({"group": name, "texts": len(items), **labelled}, figures))
    pairs = list(combinations(means, 2))
    level = level_for(len(pairs))
    for first, second in pairs:
        both = ((method, mean, means[second][method]) for method, mean in means[first].items())
        figures = {method: difference(a, b, level) if a and b else None for method, a, b in both}
        differences.append(Line({"first": first, "second": second}, figures))
    if len(pairs) > 1:
        notes = [
            *notes,
            f"The {len(pairs)} differences' intervals are widened so that all hold 95% of the time.",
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


def _label_notes(means: Means, groups: Groups, labels: Floats | None, width: float | None) -> Iterator[str]:
    texts = len(np.unique(np.concatenate(list(groups.items.values()))))
    pairs: dict[str, tuple[Mean, Mean]] = {}
    for name, own in means.items():
        of_labels, of_both = own.get("labels"), own.get("corrected")
        if of_labels and of_both:
            pairs[name] = of_labels, of_both
    count = 0 if labels is None else int((~np.isnan(labels)).sum())
    few = [name for name in means if name not in pairs]
    if labels is not None and few:
        yield f"Groups with fewer than {_MIN_LABELS} independent labels are not corrected: {listed(few)}."
    alone, corrected = (sum(pair[side].variance for pair in pairs.values()) for side in (0, 1))
    if corrected:
        worth = round(count * alone / corrected)
        yield f"With the panel's help, these {count:,} labels are worth about {worth:,}."
    if width is None:
        return
    if labels is None or len(pairs) < 2:
        needed, about = _max_labels_needed(groups, width, texts), "at most"
    else:
        parts = {
            name: _split_variance(*pair, groups.items[name], labels, count) for name, pair in pairs.items()
        }
        needed, about = labels_for(width, parts, texts), "about"
    if needed is None:
        yield f"Labelling every text may not give intervals as narrow as {width:g}; score more texts."
    else:
        yield f"Differences with intervals {width:g} wide need {about} {needed:,} random labels in all."


def _split_variance(
    alone: Mean, corrected: Mean, items: Ints, labels: Floats, count: int
) -> tuple[float, float]:
    """A group's variance as a part that stays, and one that falls with the labels in all groups."""
    share = float(np.mean(~np.isnan(labels[items])))
    # With every row labelled the panel adds nothing, and the variance is that of the labels alone.
    falling = (
        max(corrected.variance - share * alone.variance, 0) / (1 - share) if share < 1 else corrected.variance
    )
    return max(corrected.variance - falling, 0), falling * count


def _max_labels_needed(groups: Groups, width: float, texts: int) -> int | None:
    sizes = {name: len(np.unique(items)) for name, items in groups.items.items()}
    return labels_for(width, {name: (0, 0.25 * texts / size) for name, size in sizes.items()}, texts)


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


def why_not_random(study: Scores, groups: Groups, folder: Path, gold: Path, labels: Floats) -> str | None:
    """The evidence, if any, that the labelled texts are not a random sample of each group."""
    from scipy.stats import hypergeom, ks_2samp

    scores = study.values
    scored = ~np.isnan(scores)
    chosen, others = scored & ~np.isnan(labels), scored & np.isnan(labels)
    texts = {text for review in read_reviews(folder, study.run) for text in review.texts}
    reviewed = scored & np.array([text in texts for text in study.corpus.texts])
    overlap = hypergeom.sf((chosen & reviewed).sum() - 1, scored.sum(), reviewed.sum(), chosen.sum())
    if gold.name == REVIEWED_SCORES or overlap < _SIGNIFICANCE:
        return f"The labels seem to come from the review queue, which puts hard cases first. {_FIX}"
    for items in groups.items.values():
        ours, rest = scores[items[chosen[items]]], scores[items[others[items]]]
        if min(len(ours), len(rest)) < 2:
            continue
        if ks_2samp(ours, rest, method="asymp").pvalue < _SIGNIFICANCE / len(groups.items):
            return f"The labelled texts' scores are unlike the rest's, so they seem hand-picked. {_FIX}"
    return None


def labels_for(width: float, variances: Mapping[str, tuple[float, float]], texts: int) -> int | None:
    """The random labels with which every difference has an interval this wide. None if `texts` are too few.

    Each group's variance is its first figure, plus its second divided by the labels in all groups.
    """
    if not width > 0:
        raise UsageError("Use a --width above 0, such as 0.2 for 10 points either way.")
    pairs = [np.add(*pair) for pair in combinations(variances.values(), 2)]
    allowed = (width / 2 / float(ndtri((1 + level_for(len(pairs))) / 2))) ** 2
    needed = max(shrinking / (allowed - fixed) if allowed > fixed else math.inf for fixed, shrinking in pairs)
    return math.ceil(needed) if needed <= texts else None
