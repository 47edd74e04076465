"""Setting the score above which a text counts as biased, and each text's chance of being above it.

Scores are relative: half of any corpus lies above 0, even a clean one. The cut needs outside evidence.
"""

from dataclasses import replace

import numpy as np

from evenhand.scaling import Floats, ModelFit, fit_model
from evenhand.scaling.cuts import Boundary, corrected_share, cut_at_share, log_odds, midpoint, weighted_mean
from evenhand.scaling.verdicts import Threshold
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.scorer import Scorer, Scores
from evenhand.workflows.annotation.screen import check_screen
from evenhand.workflows.annotation.study import without_poor_screen
from evenhand.workflows.annotation.summary import Cut, CutMethod, Interval

_FIX, _EARLY = "give --examples or --expected-share", "the run did not get far enough to set it"


def score_and_cut(plan: Plan, pool: Pool, stopped: bool) -> tuple[Scorer, Scores, Cut]:
    """The scores and the cut that the pool gives, and the scorer with any weights that examples set."""
    screening, is_unfinished = check_screen(plan, pool), stopped or pool.incomplete or pool.endings["waiting"]
    scorer, method = without_poor_screen(plan.scorer, pool, screening), plan.cut_method
    if screening and screening.is_poor and method in ("verdicts", "fixed"):
        method = "none" if method == "fixed" else method if scorer.is_model else "zero"
    weights, boundary = _by_scores_alone(plan, pool, method)
    if scorer.only_reads:
        scorer = scorer._replace(reader_weights=weights)
    scores = scorer.measure(pool)
    if np.isnan(scores.values).all():
        return scorer, scores, Cut(method=method, explanation=_EARLY)
    if method in ("zero", "share", "earlier", "none"):
        cut = _given_cut(plan, method, scores.values)
        if cut.score is None:
            return scorer, scores, cut
        boundary = Boundary(scores.values, scores.errors, Threshold(cut.score))
    else:
        boundary = boundary or _by_the_model(plan, pool, scores.fit or scorer.model(pool))
        evidence = _evidence(plan, pool, method)
        if boundary is None:
            problem = f"the panel cannot tell the biased from the neutral by {evidence}; {_FIX}"
            return scorer, scores, Cut(method=method, explanation=_EARLY if is_unfinished else problem)
        cut = _place(plan, Cut(method=method, explanation=f"set by {evidence}"), boundary, scores)
    assert cut.score is not None
    fit = scores.fit
    if fit and boundary.errors is None:
        if scorer.only_reads:
            scores = scores._replace(values=boundary.keep_sides(scores.values, cut.score))
        else:  # The chances must follow the votes and ratings too.
            boundary = boundary.on_scale(fit.strengths, fit.errors)
    return scorer, scores._replace(chances=boundary.chances_beside(scores.values, cut.score)), cut


def _given_cut(plan: Plan, method: CutMethod, scores: Floats) -> Cut:
    score, share, explanation = None, plan.expected_share, f"this panel has nothing to set it by; {_FIX}"
    if share is not None:
        by_row = scores[[item for item in plan.corpus.items if item is not None]]
        score = round(cut_at_share(by_row, share), 5)
        explanation = f"set by your expected share of {share:.0%}"
    elif method == "zero" and plan.is_direct:
        score, explanation = 0.0, "the middle of the raters' scale"
    elif method == "zero":
        score, explanation = 0.0, "the paper's rule, which flags about half"
    elif plan.extension:
        score = plan.extension.study.cut
        explanation = "the earlier run had no cut" if score is None else "the earlier run's cut"
    elif plan.within:
        explanation = "scores do not compare across the groups of --within"
    return Cut(method=method, explanation=explanation, share=share, score=score)


def _evidence(plan: Plan, pool: Pool, method: str) -> str:
    if method == "verdicts":
        count = np.count_nonzero(~np.isnan(plan.scorer.levels(pool)).all(axis=0))
        return f"the referees' direct verdicts on {count:,} texts"
    if method == "fixed" and plan.reader_cut:
        return f"the readers' fixed cut of {plan.reader_cut.value:g} in mean log-odds"
    return f"{len(plan.labelled)} {'of your examples' if plan.examples else 'packaged reference sentences'}"


def _by_scores_alone(plan: Plan, pool: Pool, method: str) -> tuple[dict[str, float] | None, Boundary | None]:
    """A weight for each source that scored texts alone, and each text's log-odds. The corpus has no say."""
    names, size = sorted(pool.solo), pool.n_items
    table = np.full((len(names), len(plan.texts)), np.nan)
    for row, name in zip(table, names, strict=True):
        row[:] = pool.examples.solo.get(name, np.nan) if pool.examples else np.nan
        row[:size] = pool.solo[name]
    is_mean = plan.reader_cut is not None and (method == "fixed" or plan.scorer.only_reads)
    is_labelled = bool(plan.labelled) and not plan.compares_examples
    if not (names and (is_mean or is_labelled)):
        return None, None
    weights, values = weighted_mean(table, None if is_mean else plan.labelled_items)
    by_name = dict(zip(names, weights, strict=True)) if weights.any() else None
    if method == "fixed" and plan.reader_cut:
        return by_name, Boundary(values[:size], None, Threshold(plan.reader_cut.value))
    return by_name, log_odds(values[:size], values[plan.labelled_items[0]], plan.labelled_items[1])


def _by_the_model(plan: Plan, pool: Pool, fit: ModelFit) -> Boundary | None:
    """The cut that verdicts give, or examples once their votes have placed them on the scale."""
    cut = fit.cut if plan.cut_method == "verdicts" else None
    if plan.compares_examples and pool.examples:
        padding = np.full(len(plan.texts) - pool.n_items, np.nan)
        known = replace(
            fit, strengths=np.append(fit.strengths, padding), errors=np.append(fit.errors, padding)
        )
        placed = fit_model(plan.scorer.votes(pool.examples), known=known).strengths
        places, labels = plan.labelled_items
        cut = midpoint(placed[places], labels)
    return cut and Boundary(fit.strengths, fit.errors, cut)


def _place(plan: Plan, cut: Cut, boundary: Boundary, scores: Scores) -> Cut:
    """The cut with its score, its interval, and the share of the texts that is biased."""
    values = boundary.values[~np.isnan(boundary.values + scores.values)]
    if scores.fit:
        placed = scores.fit.score_at(boundary.on_scale(scores.fit.strengths, scores.fit.errors).points())
    else:
        placed = np.array([cut_at_share(scores.values, np.mean(values > at)) for at in boundary.points()])
    score, low, high = placed.round(5).tolist()
    share, biased = float(np.mean(values > boundary.cut.value)), None
    if cut.method == "fixed" and plan.reader_cut and plan.reader_cut.error_rates:
        biased = Interval.of(*corrected_share(share, len(values), plan.reader_cut.error_rates))
    elif boundary.errors is not None:
        biased = Interval.of(*boundary.share())
    interval = {"low": low, "high": high} if boundary.cut.error else {}
    return cut.model_copy(update={"score": score, "share": share, "biased": biased, **interval})
