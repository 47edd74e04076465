"""The sentences that say what a run found, and how far it can be trusted."""

from collections.abc import Iterator

from evenhand.core.markdown import inline
from evenhand.runs.spending import dollars, total_cost
from evenhand.transcript.records import ModelUse
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Summary
from evenhand.workflows.annotation.trust import Trust


def _reliability(study: Study, trust: Trust) -> str:
    is_between = study.scorer.only_reads if study.scorer.is_model else study.pool.solo
    if is_between and study.scorer.is_model:
        return f"Reliability, McDonald's omega over the readers, was {trust.reliability:.2f}."
    if is_between:  # Here the halves are the referees, so split-half would be the same figure twice.
        return (
            f"Reliability, the Spearman-Brown step-up of the referees' mean rank correlation, "
            f"was {trust.reliability:.2f}."
        )
    halves = "" if trust.split_half is None else f" (split-half {trust.split_half:.2f})"
    return (
        f"Reliability, the share of the scale's variance that the model does not put down to error, "
        f"was {trust.reliability:.2f}{halves}."
    )


def results(study: Study, summary: Summary, uses: list[ModelUse]) -> Iterator[str]:
    cut, trust, ended = summary.cut, summary.trust, summary.conversations
    if cut.score is not None:
        basis = inline(cut.explanation.replace("your", "our").replace("the paper's", "Gu et al.'s"))
        label = f"high in {inline(summary.attribute)}" if summary.attribute else "biased"
        yield f"The {summary.rows_biased:,} rows above {cut.position} count as {label} ({basis})."
        if cut.biased:
            yield f"Allowing for the panel's errors, we estimate that {cut.biased} of the texts are {label}."
    lost = ", ".join(f"{count:,} {ending}" for ending, count in ended.items() if ending != "scored")
    unscored, blank = summary.rows - summary.rows_scored, summary.rows_without_text
    rows = f"{unscored:,} rows have no score ({blank:,} blank)" if unscored else "Every row has a score"
    gave = "rating" if study.scorer.is_direct else "vote"
    rest = (
        f"; conversations that gave no {gave}: {lost}" if lost else ", and every conversation gave a result"
    )
    yield f"{rows}{rest}."
    if trust and trust.reliability is not None:
        yield _reliability(study, trust)
    weighed = [referee for referee in trust.referees if referee.weight is not None] if trust else []
    if len(weighed) > 1:
        weights = ", ".join(f"{referee.weight:.2f} for {inline(referee.name)}" for referee in weighed)
        yield f"Beside a mean of 1 for their kind, the referees' weights were {weights}."
    if pairs := [f"{value:.2f} for {inline(pair)}" for pair, value in summary.between_referees.items()]:
        yield f"The Spearman correlation of referees' own scores was {', '.join(pairs)}."
    if summary.drift:
        yield inline(summary.drift)
    yield from (f"Warning: {inline(warning)}" for warning in (trust.warnings if trust else ()))
    if not summary.complete:
        yield "**The run is not complete.**"
    total = dollars(total_cost(use.cost for use in uses))
    yield f"It took {sum(use.calls for use in uses):,} calls (cost: {total})."
