"""Best-Worst Scaling: which tuples to show, what the votes add up to, and how far to trust them."""

from evenhand.scaling.counts import Tally, count_scores, tally
from evenhand.scaling.design import design_tuples
from evenhand.scaling.estimators import Method, check_method, score_items
from evenhand.scaling.judgements import Floats, Ints, Judgements
from evenhand.scaling.likelihood import Fit, fit_likelihood
from evenhand.scaling.model import ModelFit, fit_model

__all__ = [
    "Fit",
    "Floats",
    "Ints",
    "Judgements",
    "Method",
    "ModelFit",
    "Tally",
    "check_method",
    "count_scores",
    "design_tuples",
    "fit_likelihood",
    "fit_model",
    "score_items",
    "tally",
]
