"""Named entities, from a token classifier with labels such as B-PER and I-PER."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForTokenClassification

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder
from evenhand.explainers.words import Entity, word_spans

_SUGGESTION = "Use a model that finds named entities, such as dslim/bert-base-NER."
_POSSESSIVES = ("'s", "\u2019s")


class EntityTagger:
    def __init__(self, name: str) -> None:
        self._encoder, missing = Encoder.load(name, AutoModelForTokenClassification, _SUGGESTION)
        if missing:
            raise UsageError(f"{name} has not been trained to tag words. {_SUGGESTION}")

    @torch.inference_mode()
    def entities(self, texts: Sequence[str]) -> list[list[Entity]]:
        network = self._encoder.network
        windows = [
            (index, window) for index, text in enumerate(texts) for window in self._encoder.windows(text)
        ]
        tokens, mask = self._encoder.pad([window for _, window in windows])
        picked = self._encoder.read(mask, input_ids=tokens).logits.argmax(dim=2).tolist()
        labels: list[dict[int, str]] = [{} for _ in texts]
        for (index, window), row in zip(windows, picked, strict=True):
            for (start, end), label in zip(window.spans, row, strict=False):
                if start < end:
                    labels[index].setdefault(start, network.config.id2label[label])
        return list(map(_join, texts, labels))


def _join(text: str, labels: dict[int, str]) -> list[Entity]:
    """Join token labels into entities. A word takes its first token's label, so no entity ends inside one."""
    found: list[Entity] = []
    for start, end in word_spans(text):
        place, _, kind = labels.get(start, "O").partition("-")
        if not kind:
            continue
        end -= 2 * text[start:end].endswith(_POSSESSIVES)
        if (
            place == "I"
            and found
            and found[-1].kind == kind
            and not text[found[-1].end : start].strip(". \xa0")
        ):
            start = found.pop().start
        found.append(Entity(text=text[start:end], start=start, end=end, kind=kind))
    return found
