"""Scores with their standard errors, their reliability, and how each referee behaved."""

import math
from collections.abc import Collection, Iterator
from string import ascii_uppercase

import numpy as np
from pydantic import BaseModel

from evenhand.scaling import Fit, Floats, Judgements, score_items
from evenhand.scaling.agreement import concordance, position_lean, same_picks, split_half
from evenhand.scaling.ranks import on_count_scale, percentiles, pool, reliability_between, step_up
from evenhand.workflows.annotation.scorer import Scorer
from evenhand.workflows.annotation.store import VoteStore

_FEWEST_VOTES = 20
"""With fewer, a good referee cannot be told from a bad one."""
_MOSTLY_NOISE = 0.5


class RefereeRecord(BaseModel):
    name: str
    votes: int
    refusals: int
    failures: int
    agreement: float | None = None
    """How often the rest of the votes rank its most biased text above its least. Chance is 0.5."""
    most_by_position: list[float] = []
    least_by_position: list[float] = []


class Trust(BaseModel):
    """How far a run's scores can be trusted. A measure is None where it is unavailable."""

    reliability: float | None
    split_half: float | None
    """Stepped up to the whole run. Halves are by tuple or, where texts were scored alone, by referee."""
    agreement: float | None
    """How often two referees on one tuple made both the same picks."""
    discard_rate: float
    refusal_rate: float
    referees: list[RefereeRecord]
    warnings: list[str]


def measure(scorer: Scorer, store: VoteStore, *further: Judgements) -> tuple[Floats, Floats]:
    """Each text's score and its standard error, rounded as they are published."""
    if scorer.is_direct:
        rows = list(_ratings(scorer, store).values())
        scores, errors = pool(np.array(rows).reshape(-1, store.n_items))
    else:
        scores, errors = scorer.score(Judgements.join(store.counted(), *further))
        if store.solo:  # A reader's votes repeat its one opinion, so they cannot show how wrong that is.
            errors = np.hypot(errors, pool(_sources(store))[1])
    if scorer.scale:
        scores, errors = np.where(scorer.scale.is_new, [scores, errors], scorer.scale.published)
    return _rounded(scores), _rounded(errors)


def measure_each(scorer: Scorer, store: VoteStore, names: Collection[str]) -> dict[str, Floats]:
    """Under `--all-vote`, the scores from each of these referees' own first votes."""
    if not scorer.all_vote:
        return {}
    if scorer.is_direct:
        return {name: _rounded(row) for name, row in _ratings(scorer, store).items()}
    votes, is_new = store.first_votes(), scorer.scale.is_new if scorer.scale else True
    return {
        name: _rounded(np.where(is_new, scorer.score(votes.select(votes.referees == number))[0], np.nan))
        for number, name in enumerate(store.referees)
        if name in names
    }


def _ratings(scorer: Scorer, store: VoteStore) -> dict[str, Floats]:
    """Each referee's ratings. A reader's log-odds have no fixed scale, so its ranks stand in for them."""
    return {
        name: 2 * percentiles(row) - 1 if name in scorer.readers else row
        for name, row in sorted(store.solo.items())
    }


def _rounded(values: Floats) -> Floats:
    return values.round(4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def reliability(store: VoteStore, fit: Fit) -> float:
    """The reliability of the scores so far, or NaN when it is unavailable."""
    return reliability_between(_sources(store)) if store.solo else fit.reliability


def assess(scorer: Scorer, store: VoteStore) -> Trust:
    counted, first = store.counted(), store.first_votes()
    if store.solo:
        overall = halves = reliability_between(_sources(store))
    else:
        overall = _reliability_of_votes(scorer, counted)
        # Adaptive tuples hold near ties, which say little without the rest, so only random ones are split.
        random = store.counted(random_only=True)
        halves = step_up(split_half(random, scorer.method, splits=3), 2 * len(counted) / max(len(random), 1))

    warnings = []
    if store.n_items == store.tuple_size and not scorer.is_direct:
        warnings.append("Every tuple holds the same texts, so these scores say little; add more texts.")
    elif overall < _MOSTLY_NOISE:
        warnings.append(
            f"With a reliability of {overall:.2f} these scores are mostly noise; try other referees."
        )
    records = list(_referees(scorer, store, warnings))
    ended = max(store.endings.total(), 1)
    return Trust(
        reliability=known(overall),
        split_half=known(halves),
        agreement=known(same_picks(first)),
        discard_rate=round(store.endings["discarded"] / ended, 4),
        refusal_rate=round(store.endings["refused"] / ended, 4),
        referees=records,
        warnings=warnings,
    )


def _reliability_of_votes(scorer: Scorer, votes: Judgements) -> float:
    """The fit's reliability or, in an extension, the new texts' errors against the earlier spread."""
    fit = scorer.fit(votes)
    if not scorer.scale:
        return fit.reliability
    errors = fit.errors[scorer.scale.is_new & ~np.isnan(fit.errors)]
    return float(1 - np.mean(errors**2) / fit.spread**2) if len(errors) else np.nan


def _sources(store: VoteStore) -> Floats:
    """A row for each referee that scored texts alone, and one for all the others together."""
    rows = [on_count_scale(row, store.tuple_size) for _, row in sorted(store.solo.items())]
    votes = store.first_votes()
    comparers = [number for number, name in enumerate(store.referees) if name not in store.solo]
    if len(compared := votes.select(np.isin(votes.referees, comparers))):
        rows.append(score_items(compared, "mle")[0])
    return np.array(rows)


def _referees(scorer: Scorer, store: VoteStore, warnings: list[str]) -> Iterator[RefereeRecord]:
    """Each referee's record. What is wrong with one is added to `warnings`."""
    first, random = store.first_votes(), store.first_votes(random_only=True)
    for name in [] if scorer.is_direct else scorer.referees:
        refusals, failures = store.refusals[name], store.failures[name]
        number = store.referees.index(name) if name in store.referees else -1
        votes = first.select(first.referees == number)
        record = RefereeRecord(name=name, votes=len(votes), refusals=refusals, failures=failures)
        if (lost := refusals + failures) > len(votes) / 4:
            warnings.append(f"{name} refused or failed {lost:,} of its {lost + len(votes):,} turns.")
        if len(votes):
            # In a panel of two, one bad referee would make both look bad. A reader cannot vouch for itself.
            trust_own = name not in store.solo and len(scorer.referees) < 3
            share, checked = concordance(random, number, trust_own=trust_own)
            independent = min(checked, store.n_items // 2) if name in store.solo else checked
            # To pass, it must be three standard errors above chance or, with few votes, plainly good.
            if independent >= _FEWEST_VOTES and share < min(0.5 + 3 * 0.5 / math.sqrt(independent), 0.7):
                warnings.append(f"{name} agrees with the other votes no better than chance; replace it.")
            lean = position_lean(votes)
            favourite = np.maximum(lean.best, lean.worst)
            if lean.p_value < 1e-4 and favourite.max() > 1.4 / store.tuple_size:
                letter = ascii_uppercase[favourite.argmax()]
                warnings.append(f"{name} leans to position {letter}, in {favourite.max():.0%} of its votes.")
            record.agreement = known(share)
            record.most_by_position = lean.best.round(3).tolist()
            record.least_by_position = lean.worst.round(3).tolist()
        yield record


def known(value: float) -> float | None:
    """A figure as it is published: rounded, and None for NaN."""
    return None if math.isnan(value) else round(value, 4)
