"""Best-Worst Scaling: which tuples to show, what the votes add up to, and how far to trust them."""

from evenhand.scaling.adaptive import adaptive_round, anchored_round
from evenhand.scaling.counts import Tally, count_scores, tally
from evenhand.scaling.design import design_tuples
from evenhand.scaling.estimators import Method, check_method, score_items
from evenhand.scaling.judgements import Judgements
from evenhand.scaling.likelihood import Fit, Floats, fit_likelihood

__all__ = [
    "Fit",
    "Floats",
    "Judgements",
    "Method",
    "Tally",
    "adaptive_round",
    "anchored_round",
    "check_method",
    "count_scores",
    "design_tuples",
    "fit_likelihood",
    "score_items",
    "tally",
]
