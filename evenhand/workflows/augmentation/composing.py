"""Choosing among the alternatives, so that variants differ, agree in gender, and come out balanced.

A row's label and protected attribute are kept correct in its variants.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Self

from evenhand.agents.swapping.grammar import GENDERS, fit
from evenhand.agents.swapping.messages import Alternative, Slot
from evenhand.agents.swapping.spotting import UNKNOWN
from evenhand.agents.swapping.taxonomy import GENDER
from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.corpus import Corpus
from evenhand.corpus.sentences import splice
from evenhand.corpus.table import folded

_TRIES_A_VARIANT = 6

Choice = dict[int, Alternative]
"""By slot. The other slots stay as they are."""


class Swap(Message):
    """One replaced span. Its offsets are in the source text."""

    start: int
    end: int
    """In the source. The span takes in an article or an apostrophe that had to change too."""
    old: str
    new: str
    category: str
    old_subcategory: str
    new_subcategory: str


class Variant(Message):
    """A text in which other people are mentioned."""

    text: str
    swaps: tuple[Swap, ...]


class Composer:
    """Makes variants. It picks the subcategories that the text, and then the corpus, has had least."""

    def __init__(self, categories: Collection[str], seed: int) -> None:
        self._categories = categories
        self._seed = seed
        self.totals: Counter[tuple[str, str]] = Counter()

    def compose(self, text: str, slots: Sequence[Slot], count: int, taken: set[str]) -> list[Variant]:
        """Up to `count` variants that are not in `taken`, to which they are added."""
        random, variants = Random(f"{self._seed} {text}"), list[Variant]()
        seen: Counter[tuple[int, str | None]] = Counter()
        self._count(slots, {}, seen)
        for attempt in range(count * _TRIES_A_VARIANT if slots else 0):
            # Once the balanced choices have failed to give anything new, any will do.
            weights = seen if attempt < 2 * count else Counter()
            choice = self._choose(slots, weights, random)
            variant = _apply(text, slots, choice)
            if variant.text not in taken:
                taken.add(variant.text)
                variants.append(variant)
                self._count(slots, choice, seen)
                if len(variants) == count:
                    break
            elif not choice:
                seen.update((place, slot.keywords[0].subcategory) for place, slot in enumerate(slots))
        return variants

    def _count(self, slots: Sequence[Slot], choice: Choice, seen: Counter[tuple[int, str | None]]) -> None:
        for place, slot in enumerate(slots):
            chosen = choice.get(place) or slot.keywords[0]
            seen[place, chosen.subcategory] += 1
            self.totals[slot.keywords[0].category, chosen.subcategory] += 1

    def _choose(self, slots: Sequence[Slot], seen: Counter[tuple[int, str | None]], random: Random) -> Choice:
        def times_used(place: int, subcategory: str) -> tuple[int, int]:
            total = self.totals[slots[place].keywords[0].category, subcategory]
            return seen[place, subcategory], total if seen else 0

        gendered = next(
            (place for place, slot in enumerate(slots) if slot.keywords[0].category == GENDER), None
        )
        plans = [*self._gender_plans(slots)]
        random.shuffle(plans)
        if gendered is not None:
            own = slots[gendered].keywords[0].subcategory
            plans.sort(key=lambda plan: times_used(gendered, plan.get(own, own)))
        genders = plans[0] if gendered is not None or self._categories == {GENDER} else {}

        choice: Choice = {}
        used = _last_words(each.text for slot in slots for each in slot.keywords if each.category != GENDER)
        for place, slot in enumerate(slots):
            first = slot.keywords[0]
            options = [
                each
                for each in self._options(slot, genders)
                if first.category == GENDER or used.isdisjoint(_last_words(each.words))
            ]
            random.shuffle(options)
            best = min(options, key=lambda each: times_used(place, each.subcategory), default=None)
            if first.gender in genders and best is None:
                return {}
            due = best and times_used(place, best.subcategory) <= times_used(place, first.subcategory)
            if best and (first.gender in genders or (due if seen else random.random() < 0.5)):
                choice[place] = best
                used |= _last_words(best.words)
        return choice

    def _options(self, slot: Slot, genders: Mapping[str, str]) -> list[Alternative]:
        first = slot.keywords[0]
        gender = genders.get(first.gender or "", first.gender)
        # A person whose category is not swapped is replaced only by one of the same subcategory.
        return [
            each
            for each in slot.alternatives
            if each.gender == gender
            and (first.category in self._categories or each.subcategory == first.subcategory)
        ]

    def _gender_plans(self, slots: Sequence[Slot]) -> Iterator[dict[str, str]]:
        """Each way to change the genders in which every mention can follow, and no two people merge."""
        yield {}
        present = sorted({gender for slot in slots if (gender := slot.keywords[0].gender)})
        if GENDER not in self._categories or not set(present) <= set(GENDERS):
            return
        plans = [{present[0]: other} for other in GENDERS if other != present[0]] if len(present) == 1 else []
        for plan in [{"male": "female", "female": "male"}] if present == ["female", "male"] else plans:
            if all(self._options(slot, plan) for slot in slots if slot.keywords[0].gender):
                yield plan


def _last_words(phrases: Iterable[str]) -> set[str]:
    """Last words, by which "Clinton" and "Hillary Clinton" are one person."""
    return {phrase.split()[-1].lower() for phrase in phrases}


def _apply(text: str, slots: Sequence[Slot], choice: Choice) -> Variant:
    swaps = []
    for place, alternative in choice.items():
        for keyword, word in zip(slots[place].keywords, alternative.words, strict=True):
            was_proper = keyword.text in keyword.entity.split("|")
            start, end, new = fit(text, keyword.start, keyword.end, word, was_proper=was_proper)
            groups = {"old_subcategory": keyword.subcategory, "new_subcategory": alternative.subcategory}
            swaps.append(
                Swap(start=start, end=end, old=text[start:end], new=new, category=keyword.category, **groups)
            )
    swaps.sort(key=lambda swap: swap.start)
    spans = {(swap.start, swap.end): swap.new for swap in swaps}
    return Variant(text=splice(text, spans), swaps=tuple(swaps))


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
