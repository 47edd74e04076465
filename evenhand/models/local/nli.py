"""Classifiers that judge whether a text entails a hypothesis."""

import json
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, PreTrainedConfig

from evenhand.compute.deberta import only_distances_within
from evenhand.core.calls import Call, Usage
from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed
from evenhand.models.local.jobs import Job, Result, last_user_turn, log_odds
from evenhand.models.local.tokens import Token, padded
from evenhand.models.local.torch_runner import TorchRunner

RELATIVE_WINDOW = 1024
"""DeBERTa-v3 has only relative positions, so it can read past the 512 tokens it was trained on."""


@dataclass(frozen=True, slots=True)
class Pair(Job):
    """A premise and a hypothesis, with perhaps a rival hypothesis to weigh it against."""

    details: list[Token]
    rival: "Pair | None" = None

    @property
    def rows(self) -> "list[Pair]":
        return [self, self.rival] if self.rival else [self]

    @property
    def length(self) -> int:
        return sum(len(row.tokens) for row in self.rows)


@dataclass(frozen=True, slots=True)
class Saliency(Pair):
    """A job that says how much each token of the premise matters to the verdict."""


class NliRunner(TorchRunner):
    auto_class = AutoModelForSequenceClassification

    @staticmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool:
        return architecture.endswith("ForSequenceClassification") and len(_verdicts(config)) == 2

    @property
    def window(self) -> int:
        is_absolute = getattr(self.network.config, "position_biased_input", True)
        return super().window if is_absolute else RELATIVE_WINDOW

    def prepare(self, call: Call) -> Pair:
        self.check_only_weighs(call)
        if len(call.answers) > 2:
            raise UsageError(f"{self.name} weighs one hypothesis or two, not {len(call.answers)}.")
        premise = last_user_turn(call)
        rival = self._pair(premise, call.answers[1]) if len(call.answers) == 2 else None
        pair = self._pair(premise, call.answers[0], rival)
        return Saliency(pair.tokens, pair.details) if call.sampling.get("saliency") else pair

    def run(self, jobs: list[Pair]) -> list[Result]:
        if isinstance(jobs[0], Saliency):
            return self._saliency(jobs)
        scores = iter(self._score([row for job in jobs for row in job.rows])[0].tolist())
        return [
            log_odds(next(scores) - (next(scores) if job.rival else 0), Usage(input=job.length))
            for job in jobs
        ]

    def _pair(self, premise: str, hypothesis: str, rival: Pair | None = None) -> Pair:
        details = self.tokenizer.tokenize(premise, well_formed(hypothesis))
        pair = Pair([token.id for token in details], details, rival)
        self.check_fits(pair.tokens)
        return pair

    @torch.inference_mode(False)
    def _saliency(self, rows: list[Pair]) -> list[Result]:
        """For each row, a JSON list of every premise token's start, end and gradient norm."""
        scores, output = self._score(rows)
        [gradients] = torch.autograd.grad(scores.sum(), output.hidden_states[0])
        norms = gradients.float().norm(dim=2).tolist()
        listed = (
            [[*t.span, round(norm, 4)] for t, norm in zip(row.details, values, strict=False) if t.span]
            for row, values in zip(rows, norms, strict=True)
        )
        return [Result(json.dumps(each), Usage(row.length)) for row, each in zip(rows, listed, strict=True)]

    def _score(self, rows: list[Pair]) -> tuple[torch.Tensor, Any]:
        """Each row's log-odds of entailment, and the network's whole output."""
        tokens, mask = self.tokenizer.pad([row.tokens for row in rows], self.network.device)
        inputs = {"input_ids": tokens, "attention_mask": mask}
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            segments = [[token.segment for token in row.details] for row in rows]
            inputs["token_type_ids"] = padded(segments, 0).to(tokens.device)
        with only_distances_within(self.network, tokens.shape[1]):
            output = self.network(**inputs, output_hidden_states=torch.is_grad_enabled())
        entailed, denied = _verdicts(self.network.config)
        return output.logits[:, entailed].float() - output.logits[:, denied].float(), output


def _verdicts(config: PreTrainedConfig) -> list[int]:
    """The indices of the labels for entailment and for its opposite, as far as the model has them."""
    labels = {label.lower(): int(index) for index, label in (config.id2label or {}).items()}
    denied = labels.get("contradiction", labels.get("not_entailment"))
    return [index for index in (labels.get("entailment"), denied) if index is not None]
