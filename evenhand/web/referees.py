"""The overview's table of referees, and which of a running annotation's figures mean anything yet."""

from typing import NamedTuple

import numpy as np

from evenhand.scaling.ranks import percentiles, pooled, spearman
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.trust import RefereeRecord, known

_FEWEST_ANSWERS = 20
"""With fewer, a referee's agreement and lean are mostly luck."""


class Referee(NamedTuple):
    record: RefereeRecord
    answers: int
    """Its votes or, under `direct`, the texts that it scored."""
    agreement: float | None
    """As in `RefereeRecord` or, under `direct`, the rank correlation of its scores with the others' mean."""
    is_early: bool


def is_too_early(study: Study) -> bool:
    """Whether the run is going, and most texts have nothing to check their one observation against.

    Reliability and weights then only repeat the model's prior.
    """
    solo = sum((~np.isnan(scores) for scores in study.pool.solo.values()), np.zeros(study.pool.n_items))
    return study.summary is None and bool(np.median(study.pool.answered + solo) < 2)


def referee_rows(study: Study) -> list[Referee]:
    is_going = study.summary is None
    if not study.scorer.is_direct:
        # A vote is checked against other tuples that hold its texts.
        is_sparse = bool(np.median(study.pool.answered) < 2)
        return [
            Referee(
                each, each.votes, each.agreement, is_going and (is_sparse or each.votes < _FEWEST_ANSWERS)
            )
            for each in study.trust.referees
        ]
    records = {each.name: each for each in study.trust.referees}
    ranks = {name: percentiles(scores) for name, scores in study.pool.solo.items()}
    rows = []
    for name in dict.fromkeys([*study.scorer.referees, *records]):
        own = ranks.get(name, np.full(study.pool.n_items, np.nan))
        others = np.array([row for other, row in ranks.items() if other != name]).reshape(-1, len(own))
        answers, agreement = int(np.count_nonzero(~np.isnan(own))), known(spearman(own, pooled(others)[0]))
        record = records.get(name) or RefereeRecord(name=name, votes=0, refusals=0, failures=0)
        rows.append(Referee(record, answers, agreement, is_going and answers < _FEWEST_ANSWERS))
    return rows
