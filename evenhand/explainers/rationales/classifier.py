"""A trained classifier: reading texts, and reading them again after a correction.

A person's marks become new scores as in InterFair's sections 3.2 and 3.3.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch.nn.functional import binary_cross_entropy_with_logits

from evenhand.core.errors import UsageError
from evenhand.explainers.rationales.design import NOTE, TOKENIZER, WEIGHTS, Design
from evenhand.explainers.rationales.networks import Networks, TaskExtractor, Vectors, energy
from evenhand.explainers.rationales.reasons import THRESHOLD, Case, Correction, Reasons, unmarked
from evenhand.explainers.words import words_of

_BATCH_SIZE = 64
_OTHER_SIZES = 32
"""How many longer and shorter rationales are tried, to hold a prediction without the struck words."""
_GRADIENT_STEPS = 25
_LOGIT_EPS = 1e-3


class RationaleClassifier:
    """A classifier that predicts from a few words that it selects. It is small, and runs on the CPU."""

    def __init__(self, design: Design, vectors: Vectors) -> None:
        self.design = design
        self.vectors = vectors
        self.networks = Networks(vectors.width, len(design.labels), len(design.groups)).eval()

    @classmethod
    def load(cls, folder: Path) -> Self:
        design = Design.load(folder)
        try:
            weights = load_file(folder / WEIGHTS)
            loaded = cls(design, Vectors(Tokenizer.from_file(str(folder / TOKENIZER)), weights.pop("table")))
            loaded.networks.requires_grad_(False).load_state_dict(weights)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise UsageError(f"{folder / WEIGHTS} is damaged; train the classifier again.") from error
        return loaded

    def save(self, folder: Path) -> None:
        save_file({**self.networks.state_dict(), "table": self.vectors.table}, folder / WEIGHTS)
        self.vectors.tokenizer.save(str(folder / TOKENIZER))
        (folder / NOTE).write_text(self.design.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def answer(self, cases: Sequence[Case]) -> list[Reasons]:
        fresh = iter(self.read([case.text for case in cases if case.correction is None]))
        return [self.correct(case.correction) if case.correction else next(fresh) for case in cases]

    def read(self, texts: Sequence[str]) -> list[Reasons]:
        scored = [
            each
            for start in range(0, len(texts), _BATCH_SIZE)
            for each in self._score(texts[start : start + _BATCH_SIZE])
        ]
        return self._decide([(each, self._ranked(each)[: self._rationale_size(each)]) for each in scored])

    def correct(self, correction: Correction) -> Reasons:
        """Predict again with a person's marks applied. No weight changes."""
        before, manner = correction.before, correction.manner
        after = blend(correction)
        if manner.update == "gradient" and after.words:
            if not self.design.selects:
                raise UsageError("This baseline has no extractor to follow a gradient in; use the heuristic.")
            states = self.networks.task.states(*self.vectors.pad([after.words]))[0]
            after = descend(self.networks.task, states, self._score([before.text])[0], after)
        ranked, room = self._ranked(after), self._rationale_size(after)
        [free] = self._decide([(after, ranked[:room])])
        return (
            self._keep_prediction(before, after, ranked)
            if manner.constrained and free.label != before.label
            else free
        )

    @torch.no_grad()
    def summarise(self, rationales: Sequence[Sequence[str]]) -> torch.Tensor:
        """The predictor's last hidden state for each rationale."""
        batches = (
            rationales[start : start + _BATCH_SIZE] for start in range(0, len(rationales), _BATCH_SIZE)
        )
        return torch.cat([self.networks.predictor.summarise(*self.vectors.pad(batch)) for batch in batches])

    @torch.no_grad()
    def predict(self, rationales: Sequence[Sequence[str]]) -> list[dict[str, float]]:
        rows = self.networks.predictor.decide(self.summarise(rationales)).softmax(1) if rationales else []
        return [dict(zip(self.design.labels, _rounded(row), strict=True)) for row in rows]

    @torch.no_grad()
    def _score(self, texts: Sequence[str]) -> list[Reasons]:
        words = [words_of(text) for text in texts]
        vectors, present = self.vectors.pad(words)
        bias, usefulness = self.networks.bias(vectors), present.float()
        if self.design.selects:
            usefulness = self.networks.task.read_out(self.networks.task.states(vectors, present))[0].sigmoid()
        return [
            Reasons(
                text=text,
                words=tuple(each),
                usefulness=_rounded(useful[: len(each)]),
                bias=_rounded(revealing[: len(each)]),
                marks=unmarked(each),
            )
            for text, each, useful, revealing in zip(texts, words, usefulness, bias, strict=True)
        ]

    def _rationale_size(self, reasons: Reasons) -> int:
        return math.ceil(self.design.keep * len(reasons.words))

    def _ranked(self, reasons: Reasons) -> list[int]:
        """The places of the words that may be selected, the best first."""
        scores, struck = reasons.usefulness if self.design.baseline else reasons.task, reasons.struck
        order = sorted(range(len(scores)), key=lambda place: -scores[place])
        if self.design.baseline == "rerank":
            order = [
                place for place in order[: self._rationale_size(reasons)] if reasons.bias[place] <= THRESHOLD
            ]
        return [place for place in order if place not in struck and scores[place] > 0]

    def _decide(self, choices: Sequence[tuple[Reasons, Sequence[int]]]) -> list[Reasons]:
        chosen = [each.model_copy(update={"selected": tuple(sorted(places))}) for each, places in choices]
        predictions = self.predict([each.rationale for each in chosen])
        return [
            each.model_copy(update={"probabilities": p}) for each, p in zip(chosen, predictions, strict=True)
        ]

    def _keep_prediction(self, before: Reasons, after: Reasons, ranked: list[int]) -> Reasons:
        """Find a rationale that keeps the prediction, with as few ruled-out words as possible."""
        sizes = sorted(range(1, len(ranked) + 1), key=lambda size: abs(size - self._rationale_size(after)))
        for other in self._decide([(after, ranked[:size]) for size in sizes[:_OTHER_SIZES]]):
            if other.label == before.label:
                return other
        held = after.model_copy(update={"selected": before.selected, "probabilities": before.probabilities})
        for place in sorted(after.struck & {*before.selected}, key=after.usefulness.__getitem__):
            [fewer] = self._decide([(after, [other for other in held.selected if other != place])])
            held = fewer if fewer.label == before.label else held
        return held


def _rounded(values: torch.Tensor) -> tuple[float, ...]:
    return tuple(round(value, 5) for value in values.tolist())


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
        for _ in range(_GRADIENT_STEPS):
            usefulness, bias = read_out()
            # Cross-entropy is the paper's KL divergence plus a constant.
            loss = binary_cross_entropy_with_logits(bias[changed], wanted[changed], reduction="sum")
            [gradient] = torch.autograd.grad(loss + energy(usefulness[struck]).sum(), shift)
            shift.data -= gradient / extractor.heads.weight.square().sum(1).max()
    moved = torch.where(changed, read_out()[0], torch.tensor(first.usefulness))
    return after.model_copy(update={"usefulness": tuple(round(value, 5) for value in moved.tolist())})
