"""Setting the score above which a text counts as biased.

Scores are relative: half of any corpus lies above 0, even a clean one. The cut needs outside evidence.
"""

import asyncio

import numpy as np

from evenhand.corpus import Corpus
from evenhand.scaling import Floats
from evenhand.scaling.cuts import cut_at_share
from evenhand.workflows.annotation.calibration import ask_along_the_scale, place_examples, references
from evenhand.workflows.annotation.collector import VoteCollector
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.summary import Cut
from evenhand.workflows.annotation.trust import measure

_FIX = "give --examples or --expected-share"


def place_cut(cut: Cut, corpus: Corpus, scores: Floats) -> Cut:
    """The cut, with the score at which its share falls among these scores."""
    if cut.share is None or np.isnan(scores).all():
        return cut
    if cut.method == "share":  # The user counts rows, not distinct texts.
        scores = scores[[item for item in corpus.items if item is not None]]
    return cut.model_copy(update={"score": round(cut_at_share(scores, cut.share), 5)})


def cut_without_asking(plan: Plan) -> Cut:
    """The cut as far as it can be known with no call."""
    score, share, explanation = None, None, "the run did not get far enough to set it"
    match plan.cut_method:
        case "zero" if plan.is_direct:
            score, explanation = 0.0, "the middle of the raters' scale"
        case "zero":
            score, explanation = 0.0, "the paper's rule, which flags about half"
        case "share":
            share = plan.expected_share
            explanation = f"set by your expected share of {share:.0%}"
        case "earlier" if plan.extension:
            score = plan.extension.study.cut
            explanation = "the earlier run had no cut" if score is None else "the earlier run's cut"
        case "none" if plan.within:
            explanation = "scores do not compare across the groups of --within"
        case "none":
            explanation = f"this panel has nothing to set it by; {_FIX}"
    return Cut(method=plan.cut_method, explanation=explanation, share=share, score=score)


async def find_cut(collector: VoteCollector) -> Cut:
    plan, answered = collector.plan, np.count_nonzero(collector.store.answered)
    if (method := plan.cut_method) in ("zero", "share", "earlier", "none") or answered < plan.tuple_size:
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
    explanation = f"{problem}; {_FIX}" if share is None else f"set by {evidence}"
    return Cut(method=method, explanation=explanation, share=share)
