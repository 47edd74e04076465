"""From a person's marks to new scores: InterFair's sections 3.2 and 3.3."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from evenhand.explainers.rationales.networks import TaskExtractor, energy
from evenhand.explainers.rationales.reasons import Correction, Reasons

_STEPS = 25
_LOGIT_EPS = 1e-3


def blend(correction: Correction) -> Reasons:
    """The heuristic update: new = alpha * old + (1 - alpha) * user, where the user gave a mark."""
    before, alpha = correction.before, correction.manner.alpha
    bias, marks = list(before.bias), list(before.marks)
    for place, mark in enumerate(correction.marks):
        if mark != "NA":
            bias[place], marks[place] = round(alpha * bias[place] + (1 - alpha) * (mark == "High"), 5), mark
    return before.model_copy(update={"bias": tuple(bias), "marks": tuple(marks)})


def descend(extractor: TaskExtractor, states: torch.Tensor, first: Reasons, after: Reasons) -> Reasons:
    """Move the hidden states until they give the new bias scores, and read usefulness from where they end.

    It starts from the first reading each time, so that a later mark can take an earlier one back.
    Struck words pay the energy penalty of training, or their usefulness would follow only by luck.
    """
    wanted, struck = torch.tensor(after.bias), torch.tensor(sorted(after.struck), dtype=torch.long)
    changed = wanted != torch.tensor(first.bias)
    # The read-out only approximates the bias extractor, whose scores are the ones that the person saw.
    offset = torch.tensor(first.bias).logit(_LOGIT_EPS) - extractor.read_out(states)[1]
    shift = torch.zeros_like(states, requires_grad=True)

    def read_out() -> tuple[torch.Tensor, torch.Tensor]:
        usefulness, bias = extractor.read_out(states + shift)
        return usefulness.sigmoid(), bias + offset

    with torch.enable_grad():
        for _ in range(_STEPS):
            usefulness, bias = read_out()
            # Cross-entropy is the paper's KL divergence plus a constant.
            loss = binary_cross_entropy_with_logits(bias[changed], wanted[changed], reduction="sum")
            [gradient] = torch.autograd.grad(loss + energy(usefulness[struck]).sum(), shift)
            shift.data -= gradient / extractor.heads.weight.square().sum(1).max()
    moved = torch.where(changed, read_out()[0], torch.tensor(first.usefulness))
    return after.model_copy(update={"usefulness": tuple(round(value, 5) for value in moved.tolist())})
