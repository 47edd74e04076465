"""A Hugging Face encoder, and the windows in which it reads a text of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from evenhand.compute import choose_device
from evenhand.compute.deberta import only_distances_within
from evenhand.compute.devices import mixed_precision
from evenhand.compute.quiet import loading
from evenhand.compute.sources import find_source
from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed

LABELS = {0: "neutral", 1: "biased"}
_LONGEST_WINDOW = 512


class Window(NamedTuple):
    tokens: list[int]
    spans: list[tuple[int, int]]
    """Where each token lies in the text. A special token's span is empty."""


@dataclass(frozen=True)
class Encoder:
    """A Hugging Face network with its tokenizer."""

    network: Any
    tokenizer: Any

    @classmethod
    def trained(cls, name: str) -> Self:
        encoder, missing = cls.load(
            name, AutoModelForSequenceClassification, "Give the folder that `evenhand train` wrote."
        )
        if missing or encoder.network.config.num_labels != len(LABELS):
            raise UsageError(f"{name} is not a classifier with two labels; make one with `evenhand train`.")
        encoder.network.requires_grad_(False)
        return encoder

    @classmethod
    def with_new_head(cls, name: str) -> Self:
        labels = {"id2label": LABELS, "label2id": {label: number for number, label in LABELS.items()}}
        suggestion = "Use an encoder such as FacebookAI/roberta-base."
        return cls.load(
            name, AutoModelForSequenceClassification, suggestion, ignore_mismatched_sizes=True, **labels
        )[0]

    @classmethod
    def load(cls, name: str, auto_class: Any, suggestion: str, **options: Any) -> tuple[Self, set[str]]:
        """The encoder, and the names of the weights that it lacked."""
        with loading(name, suggestion):
            folder = find_source(name, None).fetch()
            network, found = auto_class.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                **options,
            )
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if tokenizer.pad_token_id is None:
            raise UsageError(f"{name} is not an encoder. {suggestion}")
        return cls(network.to(choose_device()), tokenizer), set(found["missing_keys"])

    def windows(self, text: str) -> list[Window]:
        """Split a text into token windows that overlap by a quarter, so that every phrase is seen whole."""
        length = min(
            self.tokenizer.model_max_length, self.network.config.max_position_embeddings, _LONGEST_WINDOW
        )
        encoded = self.tokenizer(
            well_formed(text),
            max_length=length,
            stride=length // 4,
            truncation=True,
            padding=False,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            split_special_tokens=True,  # "[SEP]" in a text is text.
        )
        return list(map(Window, encoded["input_ids"], encoded["offset_mapping"]))

    def read(self, mask: torch.Tensor, **inputs: Any) -> Any:
        with only_distances_within(self.network, mask.shape[1]), mixed_precision(mask.device):
            return self.network(attention_mask=mask, **inputs)

    def pad(self, windows: Sequence[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids and the attention mask."""
        rows, device = [torch.tensor(window.tokens) for window in windows], self.network.device
        tokens = pad_sequence(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        return tokens.to(device), mask.to(device)


def log_odds(logits: torch.Tensor) -> torch.Tensor:
    """The log-odds of biased against neutral, for each row of logits."""
    return logits[:, 1].float() - logits[:, 0].float()
