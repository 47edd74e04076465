"""Working out a comparison's gaps again, under each referee or in each of several runs."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analysis.comparison.estimates import estimate_differences
from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.labels import Labelling, Labels, as_part, measures_of
from evenhand.analysis.comparison.results import Line
from evenhand.analysis.comparison.robustness import Robustness, Variant, plot_robustness
from evenhand.analysis.scores import Scores
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.audit.methods.conduct import differences
from evenhand.core.errors import UsageError
from evenhand.core.text import counted
from evenhand.corpus.labels import Scale
from evenhand.corpus.table import folded, listed
from evenhand.scaling import Floats
from evenhand.workflows.annotation.study import Study

MAX_TEXTS = 5000
"""In a larger run, the votes are read for each referee's own scores only if that is asked for."""
_ENOUGH = 0.8
"""The share of the run's scored texts that a referee must have scored to have a say."""


def gaps_of(study: Scores, groups: Groups, labels: Labels | None) -> list[Line]:
    """The differences between groups. A category has them for each class."""
    labels = None if labels is None or labels.problem else labels
    weights = labels.weights if labels else None
    is_share = bool(study.classes) or (labels.gold.is_binary if labels else study.cut is not None)
    parts = measures_of(study, labels)
    return [
        line
        for name, own, values in parts
        for line in as_part(
            estimate_differences(own, groups, values, is_share, weights, len(parts)), name, own
        )
    ]


def for_each_referee(
    audit: Audit, study: Scores, groups: Groups, labels: Labels | None, wanted: bool | None
) -> Robustness | str | None:
    """The gaps by each referee's own scores, or else a note on how to get them. None with one referee."""
    if study.column or groups.by is None or len(study.run.settings["referees"]) < 2:
        if wanted:
            raise UsageError("--referees needs --by, and the scores of an annotation with several referees.")
        return None
    if wanted is False:
        return None
    if not (wanted or study.by_referee or len(study.values) <= MAX_TEXTS):
        return "To see whether the gaps hold for each referee, add --referees, which reads every vote."
    scored, variants = ~np.isnan(study.values), []
    controls = [each.name for each in groups.controls]
    for name, values in (study.by_referee or _own_scores(audit)).items():
        own = replace(study, values=np.where(scored, values, np.nan), chances=None)
        texts = int((~np.isnan(own.values)).sum())
        counts = bool(texts >= _ENOUGH * scored.sum())
        try:
            own_groups = Groups.of(own, groups.by, groups.cluster_column, controls)
            variants.append(
                Variant(name, texts, gaps_of(own, own_groups, labels if counts else None), counts)
            )
        except UsageError:  # Its texts are too few for the estimates that all of them allowed.
            variants.append(Variant(name, texts, [], False))
    notes = ["A referee has no cut of its own, so its uncorrected gap is in the mean of its own scores."]
    if few := [each.name for each in variants if not each.counts]:
        notes.append(
            f"These referees scored too few of the texts, and perhaps only the hard ones, so they are not "
            f"corrected and have no say in whether a gap holds: {listed(few)}. With annotate --all-vote, "
            "every referee sees every text."
        )
    methods = ["mean_score", *(["corrected"] if labels and not labels.problem else [])]
    return Robustness(groups.by, "referee", methods, variants, notes)


def _own_scores(audit: Audit) -> dict[str, Floats]:
    """Each referee's scores, from its readings or ratings or else from its first votes."""
    with audit.reading():
        study = Study.published(audit.transcript)[0]
    scorer, pool = study.scorer._replace(all_vote=True), study.pool
    found = scorer._replace(is_direct=True).measure_each(pool, scorer.referees)
    if not scorer.is_direct:
        found |= scorer.measure_each(pool, set(scorer.referees) - set(scorer.readers))
    return {name: found.get(name, np.full(pool.n_items, np.nan)) for name in scorer.referees}


def compare_runs(
    folders: Sequence[str | os.PathLike[str]],
    by: str,
    *,
    column: str | None = None,
    gold: str | os.PathLike[str] | None = None,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    ratings: Scale | None = None,
    group_column: str | None = None,
    controls: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> Robustness:
    """The gaps between groups in each of several runs, and whether their sign and significance hold.

    The keywords are those of `compare`. The finding is recorded in the first folder.
    """
    paths = [] if isinstance(folders, str | os.PathLike) else [Path(each).resolve() for each in folders]
    if len(set(paths)) < max(len(paths), 2):
        raise UsageError("Give a list of two or more folders, each of them once.")
    labelling = Labelling(gold, label_columns, text_column, ratings)
    variants, notes, corpora, subjects = [], [], set(), set()
    bases: dict[str, Basis] = {}
    inputs: dict[str, Any] = {}
    for name, folder in zip(_short_names(paths), folders, strict=True):
        with Audit(folder) as audit:
            try:
                before, study = Basis.published(audit.transcript), Scores.read(audit, column)
                groups = Groups.of(study, by, group_column, controls)
                labels = labelling.read(study, groups, audit.folder)
                lines = gaps_of(study, groups, labels)
            except UsageError as error:
                raise UsageError(f"In {name}: {error}") from error
            own = [*study.warnings, *groups.notes, *earlier_runs(audit, study)]
        own += [*labels.notes, *filter(None, [labels.problem])] if labels else []
        variants.append(Variant(name, int((~np.isnan(study.values)).sum()), lines))
        notes.append(own)
        if labels and not bases:
            inputs["labels"] = labels.record
        bases[name] = study.basis(before)
        corpora.add(study.run.settings["corpus"])
        subjects.add((bool(study.classes), folded(study.attribute), study.run.settings.get("bias")))
    if len({is_category for is_category, *_ in subjects}) > 1:
        raise UsageError("Only some of these runs give a category; name a --column that is alike in all.")
    lines = [line for each in variants for line in each.differences]
    methods = ["panel" if all("panel" in line.figures for line in lines) else "mean_score"]
    methods += ["corrected"] * any("corrected" in line.figures for line in lines)
    said = [*_joined(variants, notes)]
    said += ["The runs' inputs differ, so their gaps may be of different texts."] * (len(corpora) > 1)
    said += ["The runs were not all asked to judge the same thing."] * (len(subjects) > 1)
    said += [f"The gaps are with {' and '.join(controls)} held fixed."] * bool(controls)
    found = Robustness(by, "run", methods, variants, said)
    options = {"by": by, "column": column, "group_column": group_column, "controls": list(controls)}
    inputs["runs"] = {name: basis.model_dump() for name, basis in bases.items()}
    with Audit(folders[0]) as audit:
        return record(audit, next(iter(bases.values())), found, options, inputs, out)


def record(
    audit: Audit,
    basis: Basis,
    found: Robustness,
    options: dict[str, Any],
    inputs: dict[str, Any],
    out: str | os.PathLike[str] | None,
) -> Robustness:
    """Put the gaps on the folder's record, and write their files."""
    names = ", ".join(each.name for each in found.variants)
    methods = f"We estimated the gaps by {found.by} again for each {found.unit} ({names})."
    if len(found.methods) > 1:
        methods += " Each was corrected with people's labels (Angelopoulos et al., 2023)."
    finding = Finding(
        lead=found.lead,
        methods=methods,
        tables=[found.table().shown()],
        notes=found.all_notes(),
        plot=plot_robustness(found),
    )
    name = " ".join(filter(None, [f"{found.unit}s", found.by, options.get("column"), *options["controls"]]))
    stem = re.sub(r"\W+", "-", name.lower()).strip("-")[:60]
    contents = {"md": f"{found}\n", "json": json.dumps(found.to_json(), indent=2), "svg": finding.plot}
    files = record_finding(
        audit.transcript,
        basis,
        "compare",
        finding,
        name=name,
        options=options,
        inputs=inputs,
        files={f"{stem}.{suffix}": content for suffix, content in contents.items()},
        out=out,
    )
    return replace(found, files=files)


def earlier_runs(audit: Audit, study: Scores) -> Iterator[str]:
    """A note that names the folder's other runs of the workflow, which a comparison leaves out."""
    run = study.run
    others = [each for each in audit.transcript.runs() if each.workflow == run.workflow and each.id != run.id]
    if others:
        named = "; ".join(
            f"{each.id[:8]}, which differs in {', '.join(differences(each, run))}" for each in others
        )
        yield (
            f"The folder also records {counted(len(others), 'other run')}, left out here: {named}. "
            "To include one, run its command with a new --out, and give compare both folders."
        )


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The last parts of each path: as few as tell them all apart."""
    depth = next(n for n in range(1, 1000) if len({path.parts[-n:] for path in paths}) == len(paths))
    return ["/".join(path.parts[-depth:]) for path in paths]


def _joined(variants: Sequence[Variant], notes: Sequence[list[str]]) -> Iterator[str]:
    """Each note once, with the names of its runs unless it is true of all."""
    for note in dict.fromkeys(note for own in notes for note in own):
        names = [each.name for each, own in zip(variants, notes, strict=True) if note in own]
        yield note if len(names) == len(variants) else f"In {', '.join(names)}: {note}"
