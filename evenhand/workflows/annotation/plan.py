"""What an annotation will do, checked before any call is made."""

import math
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.kinds import KINDS
from evenhand.agents.reader import ReadingReferee
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.corpus import Corpus
from evenhand.protocols.panel import AnnotationProtocol, Panel


@dataclass(frozen=True)
class Plan:
    corpus: Corpus
    bias: str
    panel: Panel
    protocol: AnnotationProtocol
    tuples_per_item: float
    tuple_size: int
    seed: int

    def __post_init__(self) -> None:
        if not self.bias:
            raise UsageError(f"Say which bias to look for: {', '.join(KINDS)}, or a description of your own.")
        if not 2 <= self.tuple_size <= len(ascii_uppercase):
            raise UsageError(f"A tuple cannot hold {self.tuple_size} texts; use a size from 2 to 26.")
        if not 0 < self.tuples_per_item < math.inf:
            raise UsageError(f"--tuples-per-item is {self.tuples_per_item}; use a number above 0, such as 2.")
        if self.seed < 0:
            raise UsageError(f"The seed is {self.seed}; use 0 or more.")
        if (count := len(self.corpus.texts)) < self.tuple_size:
            raise UsageError(
                f"Scoring compares {self.tuple_size} distinct texts at a time, "
                f"and {self.corpus.table.name} has {count}; add more."
            )

    @property
    def tuple_count(self) -> int:
        return math.ceil(round(self.tuples_per_item * len(self.corpus.texts), 6))

    @property
    def protocol_name(self) -> str:
        return getattr(self.protocol, "__name__", type(self.protocol).__name__)

    async def settings(self) -> dict[str, Any]:
        """Everything that shapes the scores. Runs that differ in any of it are kept apart."""
        table = self.corpus.table
        return {
            "workflow": "annotate",
            "corpus": digest(encode([table.columns, table.rows])),
            "text_column": self.corpus.text_column,
            "bias": self.bias,
            "protocol": self.protocol_name,
            "tuples_per_item": float(self.tuples_per_item),
            "tuple_size": self.tuple_size,
            "referees": [await _describe(referee) for referee in self.panel.referees],
            "judge": await _describe(self.panel.judge),
        }


def model_of(agent: Agent[Any, Any]) -> Model | None:
    model = getattr(agent.reader if isinstance(agent, ReadingReferee) else agent, "model", None)
    return model if isinstance(model, Model) else None


async def _describe(agent: Agent[Any, Any]) -> dict[str, Any]:
    model = model_of(agent)
    return {
        "name": agent.name,
        "role": type(agent).__name__,
        "backend": await model.identify() if model else None,
        "sampling": getattr(agent, "sampling", {}),
    }
