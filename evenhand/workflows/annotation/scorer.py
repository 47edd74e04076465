"""How a run turns votes into scores, on a scale of its own or on an earlier run's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.corpus import Corpus
from evenhand.scaling import Fit, Floats, Judgements, Method, fit_likelihood, score_items


class Anchor(NamedTuple):
    """A text that the earlier run scored, with the score and the error that it published."""

    text: str
    id: str
    score: float
    error: float
    strength: float
    strength_error: float


class Scale(NamedTuple):
    """An earlier run's scale. Its arrays have a value for each text, which is NaN but for anchors."""

    published: Floats
    """A row of scores, and one of errors."""
    known: Fit

    @classmethod
    def of(cls, anchors: Sequence[Anchor], texts: list[str], spread: float, tuple_size: int) -> "Scale":
        by_text = {anchor.text: anchor[2:] for anchor in anchors}
        values = np.array([by_text.get(text, [np.nan] * 4) for text in texts], float).T
        return cls(values[:2], Fit(values[2], values[3], spread, tuple_size))

    @property
    def is_new(self) -> NDArray[np.bool_]:
        return np.isnan(self.known.strengths)


class Scorer(NamedTuple):
    """The part of a plan that turns votes into scores. It can be read back from the settings."""

    is_direct: bool
    method: Method
    referees: list[str]
    readers: list[str]
    all_vote: bool
    is_split: bool
    scale: Scale | None
    attribute: str = ""
    """The name of a task, which the columns of results take in place of bias."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], anchors: Sequence[Anchor], texts: list[str]) -> "Scorer":
        seats, earlier = settings["referees"], settings.get("extends")
        names, readers = [seat["name"] for seat in seats], [seat["name"] for seat in seats if seat["reads"]]
        scale = Scale.of(anchors, texts, earlier["spread"], settings["tuple_size"]) if earlier else None
        all_vote, is_split = "all_vote" in settings, "split" in settings
        attribute = settings.get("task", {}).get("name", "")
        return cls(
            settings["direct"], settings["method"], names, readers, all_vote, is_split, scale, attribute
        )

    def fit(self, votes: Judgements) -> Fit:
        return fit_likelihood(votes, self.scale.known if self.scale else None)

    def score(self, votes: Judgements) -> tuple[Floats, Floats]:
        return self.fit(votes).scores() if self.scale else score_items(votes, self.method)


def with_anchors(corpus: Corpus, anchors: Sequence[Anchor]) -> Corpus:
    return corpus.joined_by({anchor.text: f"earlier:{anchor.id}" for anchor in anchors})
