"""Turning votes into scores, by the measurement model, by maximum likelihood or by counting."""

from typing import Literal, get_args

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.scaling.counts import count_errors, count_scores
from evenhand.scaling.judgements import Floats, Judgements
from evenhand.scaling.likelihood import fit_likelihood
from evenhand.scaling.model import fit_model

Method = Literal["model", "mle", "count"]
METHODS: tuple[Method, ...] = get_args(Method)
_ALIKE = 0.05
"""The correlation between the items of a tuple from which counts lose more than they should."""


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"There is no scoring method {method!r}; use {' or '.join(METHODS)}.")


def has_random_tuples(judgements: Judgements) -> bool:
    """Whether the items that share a tuple are no more alike than any others, as counting needs."""
    votes = judgements.select(~judgements.attention_checks())
    strengths = fit_likelihood(votes).strengths
    if not len(votes) or not np.nanvar(strengths):
        return True
    tuples = votes.tuples[np.unique(votes.tuple_numbers(), return_index=True)[1]]
    values, size = strengths[tuples] - strengths[tuples].mean(), tuples.shape[1]
    products = (values.sum(axis=1) ** 2 - (values**2).sum(axis=1)) / (size * (size - 1))
    correlation = products.mean() / values.var()
    return bool(correlation < max(_ALIKE, 3 / np.sqrt(len(tuples) * size * (size - 1) / 2)))


def score_items(judgements: Judgements, method: Method) -> tuple[Floats, Floats]:
    """Scores from -1 to 1 and their standard errors. Both are NaN for an item with no vote."""
    check_method(method)
    if method == "count":
        return count_scores(judgements), count_errors(judgements)
    return (fit_likelihood if method == "mle" else fit_model)(judgements).scores()
