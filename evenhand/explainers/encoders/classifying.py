"""Any Hugging Face text classifier's probabilities."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder

_SUGGESTION = "Give a trained text classifier, such as the folder that `evenhand train` wrote."


class TextClassifier:
    def __init__(self, name: str) -> None:
        self._encoder, missing = Encoder.load(name, AutoModelForSequenceClassification, _SUGGESTION)
        if missing:
            raise UsageError(f"{name} has not been trained to classify. {_SUGGESTION}")

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Each label's probability, averaged over a text's windows. A lone output is read as no and yes."""
        windows = [self._encoder.windows(text) for text in texts]
        tokens, mask = self._encoder.pad([window for each in windows for window in each])
        logits = self._encoder.read(mask, input_ids=tokens).logits
        names = self._encoder.network.config.id2label
        labels = [names[number] for number in sorted(names)]
        if len(labels) == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
            labels = [f"not {labels[0]}", *labels]
        parts = logits.softmax(dim=1).split([len(each) for each in windows])
        return [dict(zip(labels, part.mean(dim=0).tolist(), strict=True)) for part in parts]
