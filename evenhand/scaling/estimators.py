"""Turning votes into scores, by counting or by maximum likelihood."""

from typing import Literal, get_args

from evenhand.core.errors import UsageError
from evenhand.scaling.counts import count_errors, count_scores
from evenhand.scaling.judgements import Judgements
from evenhand.scaling.likelihood import Floats, fit_likelihood

Method = Literal["count", "mle"]
METHODS: tuple[Method, ...] = get_args(Method)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"There is no scoring method {method!r}; use {' or '.join(METHODS)}.")


def score_items(judgements: Judgements, method: Method) -> tuple[Floats, Floats]:
    """Scores from -1 to 1 and their standard errors. Both are NaN for an item with no vote."""
    check_method(method)
    if method == "count":
        return count_scores(judgements), count_errors(judgements)
    return fit_likelihood(judgements).scores()
