"""A prediction with its reasons, and a request to correct them."""

from collections.abc import Iterator, Sized
from typing import Literal

from pydantic import Field

from evenhand.core.messages import Message
from evenhand.explainers.words import word_spans

Mark = Literal["High", "Low", "NA"]
"""How far a person says that a word reveals the protected attribute."""
Update = Literal["heuristic", "gradient"]

THRESHOLD = 0.5
"""A word with a higher bias score counts as revealing."""


def unmarked(words: Sized) -> tuple[Mark, ...]:
    blank: Mark = "NA"
    return (blank,) * len(words)


class Reasons(Message):
    """A prediction, the words that it was made from, and each word's scores.

    `usefulness`, `bias` and `marks` have one entry for each of `words`.
    """

    text: str
    words: tuple[str, ...]
    usefulness: tuple[float, ...]
    """From 0 to 1: how much the word helps with the task."""
    bias: tuple[float, ...]
    """From 0 to 1: how surely it gives the attribute away."""
    marks: tuple[Mark, ...]
    """The last that a person said of it."""
    selected: tuple[int, ...] = ()
    """The places of the only words that the predictor saw."""
    probabilities: dict[str, float] = Field(default_factory=dict)

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def rationale(self) -> list[str]:
        return [self.words[place] for place in self.selected]

    @property
    def task(self) -> list[float]:
        """Each word's task score, by which the rationale is selected."""
        return [useful * (1 - bias) for useful, bias in zip(self.usefulness, self.bias, strict=True)]

    @property
    def revealing(self) -> list[int]:
        return [place for place, bias in enumerate(self.bias) if bias > THRESHOLD]

    @property
    def held(self) -> list[str]:
        """Words that were ruled out, and stay because the prediction may not change."""
        return [self.words[place] for place in sorted(self.struck.intersection(self.selected))]

    @property
    def unmoved(self) -> list[str]:
        """Words whose marks have not taken them across the threshold, since alpha is too high."""
        scored = zip(self.words, self.marks, self.bias, strict=True)
        stuck = (
            word for word, mark, bias in scored if mark != "NA" and (mark == "High") != (bias > THRESHOLD)
        )
        return list(dict.fromkeys(stuck))

    def pieces(self) -> Iterator[tuple[str, int | None]]:
        """The whole text: each word with its place, and what lies between words with None."""
        done = 0
        for place, (start, end) in enumerate(word_spans(self.text)):
            yield from ((self.text[done:start], None), (self.text[start:end], place))
            done = end
        yield self.text[done:], None

    @property
    def struck(self) -> set[int]:
        """The places of the words that a person has ruled out."""
        return {
            place for place, mark in enumerate(self.marks) if mark == "High" and self.bias[place] > THRESHOLD
        }


class Manner(Message):
    """The settings by which a person's marks change a prediction."""

    update: Update = "heuristic"
    alpha: float = Field(default=0.2, ge=0, le=1)
    """The share of its old bias score that a marked word keeps."""
    constrained: bool = False
    """The prediction may not change."""


class Correction(Message):
    """A prediction, and a person's new mark for each of its words."""

    before: Reasons
    marks: tuple[Mark, ...]
    manner: Manner = Manner()


class Case(Message):
    """A request to the classifier: a text to predict, with any correction to apply."""

    text: str
    correction: Correction | None = None
