"""Training the networks one after another, a step at a time so that the caller can show progress and stop."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from evenhand.explainers.rationales.classifier import RationaleClassifier
from evenhand.explainers.rationales.design import Design
from evenhand.explainers.rationales.networks import WIDTH, Vectors, energy, word_network
from evenhand.explainers.rationales.reasons import THRESHOLD
from evenhand.explainers.words import words_of

_BATCH_SIZE = 32
_LEARNING_RATE = 2e-3
_TEMPERATURE = 0.5
_SPARSITY = 2.0
_WORD_DROPOUT = 0.15


class Row(NamedTuple):
    text: str
    label: int
    group: int
    weight: float
    """Evens out the groups within each label."""


class _Batch(NamedTuple):
    vectors: Tensor
    present: Tensor
    labels: Tensor
    groups: Tensor
    weights: Tensor


_Example = tuple[Sequence[str], Row]


class RationaleTrainer:
    def __init__(self, design: Design, training: Sequence[Row], validation: Sequence[Row]) -> None:
        vectors = Vectors.of(design.embeddings)
        torch.manual_seed(design.seed)
        self.classifier = RationaleClassifier(design, vectors)
        self._design, self._networks = design, self.classifier.networks
        self._training, self._validation = training, validation
        self._random = Random(design.seed)
        # Stands in for the predictor while the gates are soft. It has no word order to be signalled through.
        self._soft_predictor = word_network(vectors.width, len(design.labels))
        self._adversary = word_network(WIDTH, len(design.groups))
        self.total = design.epochs * (2 + design.selects) * -(-len(training) // _BATCH_SIZE)

    def steps(self) -> Iterator[None]:
        """Train, yielding after each of the `total` batches."""
        networks, whole = self._networks, [(words_of(row.text), row) for row in self._training]
        yield from self._fit([networks.bias], self._bias_loss, whole)
        if self._design.selects:
            yield from self._fit([networks.task, self._soft_predictor], self._task_loss, whole)
        learners = [networks.predictor, self._adversary]
        yield from self._fit(learners, self._prediction_loss, self._selected(self._training), self._validate)

    def _fit(
        self,
        learners: list[nn.Module],
        loss: Callable[[_Batch], Tensor],
        examples: Sequence[_Example],
        validate: Callable[[], float] | None = None,
    ) -> Iterator[None]:
        learner, epochs = nn.ModuleList(learners), self._design.epochs
        optimizer = torch.optim.AdamW(learner.parameters(), _LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, epochs)
        best, kept = -1.0, None
        for _ in range(epochs):
            learner.train()
            for batch in self._batches(examples):
                loss(batch).backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
                yield
            schedule.step()
            learner.eval()
            accuracy = validate() if validate else None
            if accuracy is not None and accuracy >= best:
                best, kept = accuracy, deepcopy(learner.state_dict())
        if kept:
            learner.load_state_dict(kept)
            self._design.accuracy = best

    def _batches(self, examples: Sequence[_Example]) -> Iterator[_Batch]:
        """Batches of texts of like length, with words dropped at random as people will rule them out."""
        random = self._random
        ordered = sorted(examples, key=lambda example: len(example[0]) * random.uniform(0.9, 1.1))
        starts = range(0, len(ordered), _BATCH_SIZE)
        for start in random.sample(starts, len(starts)):
            texts, rows = zip(*ordered[start : start + _BATCH_SIZE], strict=True)
            thinned = [[word for word in words if random.random() > _WORD_DROPOUT] for words in texts]
            _, *columns = zip(*rows, strict=True)
            yield _Batch(*self.classifier.vectors.pad(thinned), *map(torch.tensor, columns))

    def _selected(self, rows: Sequence[Row]) -> list[_Example]:
        found = self.classifier.read([row.text for row in rows])
        return [(reasons.rationale, row) for reasons, row in zip(found, rows, strict=True)]

    def _validate(self) -> float:
        rows, balanced = self._validation, self._design.balanced
        found = self.classifier.read([row.text for row in rows])
        weights = [row.weight if balanced else 1.0 for row in rows]
        right = (
            reasons.label == self._design.labels[row.label] for reasons, row in zip(found, rows, strict=True)
        )
        return sum(weight for weight, is_right in zip(weights, right, strict=True) if is_right) / sum(weights)

    def _bias_loss(self, batch: _Batch) -> Tensor:
        """The bias extractor's loss, on balanced rows so that the task's words do not count as revealing."""
        rows = batch.present.nonzero()[:, 0]
        guesses = self._networks.bias.guess(batch.vectors[batch.present])
        return (cross_entropy(guesses, batch.groups[rows], reduction="none") * batch.weights[rows]).mean()

    def _task_loss(self, batch: _Batch) -> Tensor:
        design, extractor, present = self._design, self._networks.task, batch.present
        with torch.no_grad():
            bias = self._networks.bias(batch.vectors)
        usefulness, bias_logits = extractor.read_out(extractor.states(batch.vectors, present))
        task = usefulness.sigmoid() * (1 if design.baseline else 1 - bias) * present
        gates = ((task.logit(1e-5) + torch.rand_like(task).logit(1e-5)) / _TEMPERATURE).sigmoid() * present
        lengths = present.sum(1)
        evidence = (gates[..., None] * self._soft_predictor(batch.vectors)).sum(1) / lengths[:, None].sqrt()
        loss = (
            self._weighted(evidence, batch)
            + _SPARSITY * (task.sum(1) / lengths - design.keep).square().mean()
        )
        penalty: Tensor = design.penalty * (energy(task) * (bias > THRESHOLD)).sum(1).mean()
        return loss + penalty + binary_cross_entropy_with_logits(bias_logits[present], bias[present])

    def _prediction_loss(self, batch: _Batch) -> Tensor:
        predictor = self._networks.predictor
        summary = predictor.summarise(batch.vectors, batch.present)
        loss = self._weighted(predictor.decide(summary), batch)
        if self._design.baseline == "adversarial":
            reversed_gradient = 2 * summary.detach() - summary
            loss = loss + cross_entropy(self._adversary(reversed_gradient), batch.groups)
        return loss

    def _weighted(self, logits: Tensor, batch: _Batch) -> Tensor:
        losses = cross_entropy(logits, batch.labels, reduction="none")
        return (losses * batch.weights if self._design.balanced else losses).mean()
