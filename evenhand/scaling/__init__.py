"""Best-Worst Scaling: which tuples to show, and the scores that the votes add up to."""

from evenhand.scaling.counts import Tally, count_scores, tally
from evenhand.scaling.design import design_tuples
from evenhand.scaling.judgements import Judgements

__all__ = ["Judgements", "Tally", "count_scores", "design_tuples", "tally"]
