"""Setting the score above which a text counts as biased.

Scores are relative: half of any corpus lies above 0, even a clean one. The cut needs outside evidence.
"""

import asyncio

import numpy as np
from pydantic import BaseModel

from evenhand.scaling import Floats
from evenhand.scaling.cuts import cut_at_share
from evenhand.workflows.annotation.calibration import ask_along_the_scale, place_examples, references
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.plan import CutMethod, Plan
from evenhand.workflows.annotation.trust import measure

_FIX = "give --examples or --expected-share"


class Cut(BaseModel):
    method: CutMethod
    explanation: str
    share: float | None = None
    """Of the texts, by the evidence."""
    score: float | None = None
    """Texts above it are biased. None when it could not be set, and `is_biased` is then blank."""

    def on(self, plan: Plan, scores: Floats) -> "Cut":
        """The cut, placed among these scores."""
        if self.share is None or np.isnan(scores).all():
            return self
        if self.method == "share":  # The user counts rows, not distinct texts.
            scores = scores[[item for item in plan.corpus.items if item is not None]]
        return self.model_copy(update={"score": round(cut_at_share(scores, self.share), 5)})


def cut_without_asking(plan: Plan) -> Cut:
    """The cut as far as it can be known with no call."""
    match method := plan.cut_method:
        case "zero" if plan.is_direct:
            return Cut(method=method, explanation="the middle of the raters' scale", score=0.0)
        case "zero":
            return Cut(method=method, explanation="the paper's rule, which flags about half", score=0.0)
        case "share":
            return Cut(
                method=method,
                explanation=f"set by your expected share of {plan.expected_share:.0%}",
                share=plan.expected_share,
            )
        case "earlier" if plan.extension:
            score = plan.extension.study.cut
            explanation = "the earlier run had no cut" if score is None else "the earlier run's cut"
            return Cut(method=method, explanation=explanation, score=score)
        case "none":
            return Cut(method=method, explanation=f"this panel has nothing to set it by; {_FIX}")
    return Cut(method=method, explanation="the run did not get far enough to set it")


async def find_cut(collector: VoteCollector) -> Cut:
    plan, method = collector.plan, collector.plan.cut_method
    if (
        method in ("zero", "share", "earlier", "none")
        or np.count_nonzero(collector.store.answered) < plan.tuple_size
    ):
        return cut_without_asking(plan)
    if method == "verdicts":
        scores, _ = await asyncio.to_thread(measure, plan.scorer, collector.store)
        share, count = await ask_along_the_scale(collector, scores)
        evidence = f"the referees' direct verdicts on {count} texts along the scale"
        problem = "the referees gave no direct verdicts"
    else:
        examples = plan.examples or references(plan.bias)
        share = await place_examples(collector, examples)
        whose = "of your examples" if plan.examples else "packaged reference sentences"
        evidence = f"{len(examples)} {whose}"
        problem = f"the panel cannot tell the biased from the neutral among {evidence}"
    return Cut(
        method=method,
        explanation=f"{problem}; {_FIX}" if share is None else f"set by {evidence}",
        share=share,
    )
