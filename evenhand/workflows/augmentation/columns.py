"""Keeping a row's label and protected attribute correct in its variants."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from evenhand.agents.swapping.messages import Alternative, Slot
from evenhand.agents.swapping.spotting import UNKNOWN
from evenhand.agents.swapping.taxonomy import GENDER
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.corpus.table import folded
from evenhand.workflows.augmentation.composing import Variant


def without_label_swaps(slots: Iterable[Slot], labels: Collection[str]) -> list[Slot]:
    """Drop the alternatives that would swap a label's word out or in."""

    def is_label(words: Iterable[str]) -> bool:
        return any(word.lower() in labels or word.lower().removesuffix("s") in labels for word in words)

    return [
        Slot(
            keywords=slot.keywords,
            alternatives=()
            if is_label([*slot.keywords[0].entity.split("|"), *(k.text for k in slot.keywords)])
            else tuple(each for each in slot.alternatives if not is_label(each.words)),
        )
        for slot in slots
    ]


def label_words(corpus: Corpus, column: str) -> set[str]:
    return {re.sub(r"[_\s]+", " ", label.strip().lower()) for label in corpus.table.column(column)}


@dataclass(frozen=True)
class Protected:
    """A column that records one category, in values such as "F" and "M" that are learnt from the texts."""

    index: int
    category: str
    values: dict[str, str]
    """By subcategory."""

    @classmethod
    def learn(cls, corpus: Corpus, column: str, slots: Sequence[Sequence[Slot]]) -> Self:
        index = corpus.table.index(column)
        together: dict[str, Counter[tuple[str, str]]] = {}
        spellings: dict[str, str] = {}
        for row, item in zip(corpus.table.rows, corpus.items, strict=True):
            value = spellings.setdefault(folded(row[index]), row[index].strip())
            for slot in slots[item] if item is not None and value else ():
                first = slot.keywords[0]
                if first.subcategory != UNKNOWN:
                    counts = together.setdefault(first.category, Counter())
                    counts[first.subcategory, value] += len(slot.keywords)
        named = [category for category in together if category == folded(column)]
        matches = {category: _match(together[category]) for category in named or together}
        category = max(matches, key=lambda name: matches[name][1], default=None)
        if category is None or len(matches[category][0]) < 2:
            raise UsageError(
                f"Cannot tell from the texts what the values of {column!r} stand for; "
                "it needs rows of two groups whose texts mention them."
            )
        return cls(index, category, matches[category][0])

    def restrict(self, slots: Sequence[Slot]) -> list[Slot]:
        """Drop the alternatives for which the column has no value."""
        # A politician's swap records no gender, so the column follows only a gendered word beside it.
        is_blind = self.category == GENDER and all(slot.keywords[0].category != GENDER for slot in slots)

        def is_expressible(slot: Slot, each: Alternative) -> bool:
            if is_blind:
                return each.gender == slot.keywords[0].gender
            return slot.keywords[0].category != self.category or each.subcategory in self.values

        return [
            Slot(keywords=s.keywords, alternatives=tuple(a for a in s.alternatives if is_expressible(s, a)))
            for s in slots
        ]

    def value(self, old: str, variant: Variant) -> str:
        own = {name for name, value in self.values.items() if folded(value) == folded(old)}
        moved = (s for s in variant.swaps if s.category == self.category and s.old_subcategory in own)
        return next((self.values[swap.new_subcategory] for swap in moved), old)


def _match(together: Counter[tuple[str, str]]) -> tuple[dict[str, str], int]:
    """Each value with the subcategory that goes most with it, and how many mentions that explains."""
    values: dict[str, str] = {}
    for (subcategory, value), _ in together.most_common():
        if subcategory not in values and value not in values.values():
            values[subcategory] = value
    return values, 2 * sum(together[pair] for pair in values.items()) - together.total()
