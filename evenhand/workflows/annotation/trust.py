"""The reliability of a run's scores, and how each referee behaved."""

import math
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Annotated

import numpy as np
from pydantic import BaseModel

from evenhand.core.messages import UNLESS_NONE
from evenhand.protocols.annotation.tuples import Draw
from evenhand.scaling import Fit, Judgements, ModelFit
from evenhand.scaling.agreement import Concordance, concordance, position_lean, same_picks, split_half
from evenhand.scaling.ranks import reliability_between, step_up
from evenhand.workflows.annotation.pool import Pool
from evenhand.workflows.annotation.scorer import Scorer, sources

_RANDOM = Draw.RANDOM, Draw.REPAIR, Draw.CHECK
_FEWEST_VOTES = 20
"""With fewer, a good referee cannot be told from a bad one."""
_MOSTLY_NOISE = 0.5
_WEAK_READERS = 0.6
"""Readers whose coefficients sum to less than this say little, and their weights are lowered to show it."""


class RefereeRecord(BaseModel):
    name: str
    votes: int
    refusals: int
    failures: int
    agreement: float | None = None
    """How often the rest of the votes rank its most biased text above its least. Chance is 0.5."""
    most_by_position: list[float] = []
    least_by_position: list[float] = []
    weight: Annotated[float | None, UNLESS_NONE] = None
    """How much one of its votes or readings counts in the model, where the mean of its kind is 1."""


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


def assess(scorer: Scorer, pool: Pool, fit: ModelFit | None, *, is_preset: bool = False) -> Trust:
    """How far the scores can be trusted. A preset's referees are not the user's to replace."""
    votes = scorer.votes(pool) if fit else pool.counted()
    if pool.solo and not (fit and len(votes)):
        overall = halves = reliability_between(sources(pool))
    else:
        # Chosen tuples hold near ties, which say little without the rest, so only random ones are split.
        random = scorer.votes(pool, *_RANDOM) if fit else pool.counted(*_RANDOM)
        halves = split_half(random, "count" if scorer.method == "count" else "mle", splits=3)
        halves = math.nan if scorer.screen else step_up(halves, 2 * len(votes) / max(len(random), 1))
    if fit or not pool.solo:
        overall = _reliability(scorer, fit or scorer.fit(pool))

    warnings = []
    if pool.n_items == pool.tuple_size and not (scorer.is_direct or scorer.only_reads):
        warnings.append("Every tuple holds the same texts, so these scores say little; add more texts.")
    elif overall < _MOSTLY_NOISE:
        warnings.append(
            f"With a reliability of {overall:.2f} these scores are mostly noise; try other referees."
        )
    weights = _weights(scorer, pool, fit) if fit else {}
    records = [
        _record(scorer, pool, name, weights.get(name)) for name in scorer.referees if not scorer.is_direct
    ]
    for record in records:
        warnings += _warnings(scorer, pool, record, is_preset=is_preset)
    cast = dict(zip(pool.referees, np.bincount(votes.referees).tolist(), strict=False))  # A judge's rulings.
    records += [
        RefereeRecord(name=name, votes=cast.get(name, 0), refusals=0, failures=0, weight=weight)
        for name, weight in weights.items()
        if scorer.is_direct or name not in scorer.referees
    ]
    ended = max(pool.endings.total(), 1)
    return Trust(
        reliability=known(overall),
        split_half=known(halves),
        agreement=known(same_picks(pool.first_votes())),
        discard_rate=round(pool.endings["discarded"] / ended, 4),
        refusal_rate=round(pool.endings["refused"] / ended, 4),
        referees=records,
        warnings=warnings,
    )


def _reliability(scorer: Scorer, fit: Fit) -> float:
    """The fit's reliability or, in an extension, the new texts' errors against the earlier spread."""
    if not scorer.scale:
        return fit.reliability
    errors = fit.errors[scorer.scale.is_new & ~np.isnan(fit.errors)]
    return float(1 - np.mean(errors**2) / fit.spread**2) if len(errors) else np.nan


def _weights(scorer: Scorer, pool: Pool, fit: ModelFit) -> dict[str, float]:
    """Each source's weight, beside the mean of its kind: comparing referees, readers, or raters."""
    voters = {name: w for name, w in zip(pool.referees, fit.vote_weights, strict=False) if not np.isnan(w)}
    readers = dict(zip(scorer.reader_names(pool), np.maximum(fit.reader_weights, 0), strict=False))
    raters = dict(zip(scorer.rater_names(pool), fit.verdict_noise**-2.0, strict=False))
    return {
        name: round(float(weight * len(kind) / max(sum(kind.values()), least)), 2)
        for kind, least in ((raters if scorer.is_direct else voters, 1e-9), (readers, _WEAK_READERS))
        for name, weight in kind.items()
    }


def _own_votes(pool: Pool, name: str) -> tuple[int, Judgements]:
    number, votes = pool.referees.index(name) if name in pool.referees else -1, pool.first_votes()
    return number, votes.select(votes.referees == number)


def _concordance(scorer: Scorer, pool: Pool, name: str) -> Concordance:
    # In a panel of two, one bad referee would make both look bad. A reader cannot vouch for itself.
    trust_own = name not in pool.solo and len(scorer.referees) < 3
    return concordance(pool.first_votes(*_RANDOM), _own_votes(pool, name)[0], trust_own=trust_own)


def _record(scorer: Scorer, pool: Pool, name: str, weight: float | None) -> RefereeRecord:
    _, votes = _own_votes(pool, name)
    record = RefereeRecord(
        name=name, votes=len(votes), refusals=pool.refusals[name], failures=pool.failures[name], weight=weight
    )
    if len(votes):
        lean = position_lean(votes)
        record.agreement = known(_concordance(scorer, pool, name).share)
        record.most_by_position = lean.best.round(3).tolist()
        record.least_by_position = lean.worst.round(3).tolist()
    return record


def _warnings(scorer: Scorer, pool: Pool, record: RefereeRecord, *, is_preset: bool) -> Iterator[str]:
    name, lost = record.name, record.refusals + record.failures
    if lost > record.votes / 4:
        yield f"{name} refused or failed {lost:,} of its {lost + record.votes:,} turns."
    if not record.votes:
        return
    share, checked = _concordance(scorer, pool, name)
    independent = min(checked, pool.n_items // 2) if name in pool.solo else checked
    # To pass, it must be three standard errors above chance or, with few votes, plainly good.
    is_poor = independent >= _FEWEST_VOTES and share < min(0.5 + 1.5 / math.sqrt(independent), 0.7)
    if is_poor and not is_preset:
        fix = "replace it" if record.weight is None else f"its weight is {record.weight:.2f}"
        yield f"{name} agrees with the other votes no better than chance; {fix}."
    lean = position_lean(_own_votes(pool, name)[1])
    favourite = np.maximum(lean.best, lean.worst)
    if lean.p_value < 1e-4 and favourite.max() > 1.4 / pool.tuple_size:
        letter = ascii_uppercase[favourite.argmax()]
        yield f"{name} leans to position {letter}, in {favourite.max():.0%} of its votes."


def known(value: float) -> float | None:
    """A figure as it is published: rounded, and None for NaN."""
    return None if math.isnan(value) else round(value, 4)
