"""Classifiers that judge whether a text entails a hypothesis."""

from dataclasses import dataclass

from transformers import AutoModelForSequenceClassification, PreTrainedConfig

from evenhand.compute.deberta import only_distances_within
from evenhand.core.calls import Call, Usage
from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed
from evenhand.models.local.jobs import Job, Result, log_odds
from evenhand.models.local.tokens import padded
from evenhand.models.local.torch_runner import TorchRunner
from evenhand.models.local.turns import last_user_turn

RELATIVE_WINDOW = 1024
"""DeBERTa-v3 has only relative positions, so it can read past the 512 tokens it was trained on."""


@dataclass(frozen=True, slots=True)
class Pair(Job):
    """A premise and a hypothesis, with perhaps a rival hypothesis to weigh it against."""

    segments: list[int]
    rival: "Pair | None" = None

    @property
    def rows(self) -> "list[Pair]":
        return [self, self.rival] if self.rival else [self]

    @property
    def length(self) -> int:
        return sum(len(row.tokens) for row in self.rows)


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
        return self._pair(premise, call.answers[0], rival)

    def run(self, jobs: list[Pair]) -> list[Result]:
        scores = iter(self._score([row for job in jobs for row in job.rows]))
        return [
            log_odds(next(scores) - (next(scores) if job.rival else 0), Usage(input=job.length))
            for job in jobs
        ]

    def _pair(self, premise: str, hypothesis: str, rival: Pair | None = None) -> Pair:
        encoded = self.tokenizer.encode_with_segments(premise, well_formed(hypothesis))
        pair = Pair([token for token, _ in encoded], [segment for _, segment in encoded], rival)
        self.check_fits(pair.tokens)
        return pair

    def _score(self, rows: list[Pair]) -> list[float]:
        tokens, mask = self.tokenizer.pad([row.tokens for row in rows], self.network.device)
        inputs = {"input_ids": tokens, "attention_mask": mask}
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = padded([row.segments for row in rows], 0).to(tokens.device)
        with only_distances_within(self.network, tokens.shape[1]):
            logits = self.network(**inputs).logits.float()
        entailed, denied = _verdicts(self.network.config)
        return list((logits[:, entailed] - logits[:, denied]).tolist())


def _verdicts(config: PreTrainedConfig) -> list[int]:
    """The indices of the labels for entailment and for its opposite, as far as the model has them."""
    labels = {label.lower(): int(index) for index, label in (config.id2label or {}).items()}
    denied = labels.get("contradiction", labels.get("not_entailment"))
    return [index for index in (labels.get("entailment"), denied) if index is not None]
