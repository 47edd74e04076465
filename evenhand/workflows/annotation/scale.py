"""An earlier run's scale, for new texts to be placed on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.corpus import Corpus
from evenhand.scaling import Fit, Floats


class Anchor(NamedTuple):
    """A text that the earlier run scored."""

    text: str
    id: str
    score: float
    error: float
    """These two are as published."""
    strength: float
    strength_error: float


@dataclass(frozen=True, eq=False)
class Scale:
    """Its arrays have a value for each text of the new run, which is NaN unless the text is an anchor."""

    published: Floats
    """A row of scores, and one of errors."""
    known: Fit

    @classmethod
    def of(cls, anchors: list[Anchor], texts: list[str], spread: float, tuple_size: int) -> "Scale":
        by_text = {anchor.text: anchor[2:] for anchor in anchors}
        values = np.array([by_text.get(text, [np.nan] * 4) for text in texts], float).T
        return cls(values[:2], Fit(values[2], values[3], spread, tuple_size))

    @property
    def is_new(self) -> NDArray[np.bool_]:
        return np.isnan(self.known.strengths)


def with_anchors(corpus: Corpus, anchors: list[Anchor]) -> Corpus:
    return corpus.joined_by({anchor.text: f"earlier:{anchor.id}" for anchor in anchors})
