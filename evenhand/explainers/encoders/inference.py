"""Whether one short sentence contradicts another, from an entailment model."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder

_SUGGESTION = "Use a model trained on MNLI, such as MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli."


class ContradictionModel:
    def __init__(self, name: str) -> None:
        self._encoder, _ = Encoder.load(name, AutoModelForSequenceClassification, _SUGGESTION)
        labels = {label.lower(): place for place, label in self._encoder.network.config.id2label.items()}
        if "contradiction" not in labels:
            raise UsageError(f"{name} has no label for a contradiction. {_SUGGESTION}")
        self._label = labels["contradiction"]

    @torch.inference_mode()
    def log_odds(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each premise and hypothesis, the log-odds that they contradict each other."""
        inputs = self._encoder.tokenizer(list(pairs), padding=True, truncation=True, return_tensors="pt")
        inputs = inputs.to(self._encoder.network.device)
        logits = self._encoder.read(inputs.pop("attention_mask"), **inputs).logits
        found: list[float] = logits.double().softmax(dim=1)[:, self._label].logit(1e-9).tolist()
        return found
