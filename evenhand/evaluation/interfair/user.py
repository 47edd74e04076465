"""Simulated users: one who marks only gendered words, and one who also sees that a prediction is wrong."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from evenhand.agents.feedback.marker import (
    GENDERED_PRONOUNS,
    NAME,
    TITLES,
    Instruction,
    Marker,
    Marking,
    stem,
)
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.explainers.rationales.reasons import Correction, Mark, Reasons
from evenhand.explainers.words import words_of
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each
from evenhand.workflows.fairness.measures import balancing_weights
from evenhand.workflows.fairness.training import Labelled

_MOST_STRUCK = 3
_MISLEADING = 1.0
"""The log of how much commoner a word must be under the wrong label than under the true one."""


async def find_gendered(engine: Engine, texts: Sequence[str]) -> list[set[int]]:
    """For each text, where the subject's name and the gendered pronouns, titles and nouns are."""
    terms = (
        term for term in Taxonomy.load().terms if term.category == GENDER and term.gender != "non-binary"
    )
    listed = GENDERED_PRONOUNS | {
        stem(form) for term in terms if term.family.paired for form in term.forms if form.islower()
    }
    name = (Instruction(target=NAME, mark="High"),)
    marked = await ask_each(engine, Marker(), [Marking(text=text, instructions=name) for text in texts])
    return [
        {
            place
            for place, word in enumerate(words_of(text))
            if stem(word) in listed or word in TITLES or found.labels[place] == "High"
        }
        for text, found in zip(texts, marked, strict=True)
    ]


def give_feedback(reasons: Reasons, gendered: set[int]) -> tuple[Mark, ...]:
    """Mark every gendered word High, and Low every other word that the classifier found revealing."""
    flagged = set(reasons.revealing)
    return tuple(
        "High" if place in gendered else "Low" if place in flagged else "NA"
        for place in range(len(reasons.words))
    )


class InformedUser:
    """Knows the true label, and from the training rows which words go with each label."""

    def __init__(self, seen: Sequence[Labelled]) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[str] = Counter()
        _, labels, groups = zip(*seen, strict=True)
        for row, weight in zip(seen, balancing_weights(labels, groups), strict=True):
            self._totals[row.label] += weight
            self._counts[row.label].update(dict.fromkeys(map(stem, words_of(row.text)), weight))

    def misleading(self, reasons: Reasons, truth: str) -> list[str]:
        """The few words of a wrong prediction's rationale that speak most for it. None for a right one."""

        def lean(word: str) -> float:
            wrong, true = (
                (self._counts[x][word] + 2) / (self._totals[x] + 2) for x in (reasons.label, truth)
            )
            return math.log(wrong / true)

        ranked = sorted(dict.fromkeys(map(stem, reasons.rationale)), key=lean, reverse=True)
        return [word for word in ranked[:_MOST_STRUCK] if lean(word) > _MISLEADING]


def strike(reasons: Reasons, words: Collection[str], places: Collection[int] = ()) -> Correction:
    """The correction that marks these words, and those at these places, High."""
    marks: list[Mark] = [
        "High" if stem(w) in words or at in places else "NA" for at, w in enumerate(reasons.words)
    ]
    return Correction(before=reasons, marks=tuple(marks))
