"""The settings and labels saved with a classifier. Reading them needs no torch."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from evenhand.core.errors import UsageError

Baseline = Literal["full", "rerank", "adversarial"]

NOTE = "classifier.json"
WEIGHTS = "classifier.safetensors"
TOKENIZER = "tokenizer.json"


class Design(BaseModel):
    """The contents of `classifier.json`: labels, training settings and held-out accuracy."""

    format: Literal[1] = 1
    labels: list[str]
    groups: list[str]
    label_column: str
    attribute: str
    """The protected column."""
    embeddings: str
    baseline: Baseline | None
    balanced: bool
    """Training weighted the rows, so that the groups were even within each label."""
    keep: float
    """The share of a text's words that the predictor sees."""
    penalty: float
    epochs: int
    seed: int
    digest: str = ""
    """Of the rows and the settings."""
    trained_on: int = 0
    validated_on: int = 0
    accuracy: float = 0.0
    """On the validation rows, weighted as in training."""

    @property
    def selects(self) -> bool:
        return self.baseline in (None, "rerank")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        try:
            if all(Path(folder, name).is_file() for name in (WEIGHTS, TOKENIZER)):
                return cls.model_validate_json(Path(folder, NOTE).read_bytes())
        except ValidationError:
            raise UsageError(
                f"{Path(folder, NOTE)} is damaged or from a later release; upgrade Evenhand, or train again."
            ) from None
        except OSError:
            pass
        raise UsageError(f"{folder} holds no classifier; give the folder that `evenhand fair train` wrote.")

    def __str__(self) -> str:
        return (
            f"Trained on {self.trained_on:,} texts to tell {len(self.labels)} values of {self.label_column}. "
            f"It is right on {self.accuracy:.1%} of {self.validated_on:,} held-out texts"
            f"{f', with {self.attribute} balanced' if self.balanced else ''}."
        )
