"""The messages of the keyword extractor, the substituter and the swap checker."""

from collections.abc import Callable
from typing import Annotated

from evenhand.core.messages import UNLESS_EMPTY, Message, unsent_docstring


@unsent_docstring
class Keyword(Message):
    """A mention of a person or a group, at `start:end` in a text."""

    text: str
    start: int
    end: int
    category: str
    subcategory: str
    entity: str
    """The same for every mention of one person or group. For a term of the taxonomy, its key."""
    gender: str | None = None


@unsent_docstring
class Keywords(Message):
    """The mentions of people and groups in a text."""

    keywords: tuple[Keyword, ...]

    def by_entity(self) -> list[tuple[Keyword, ...]]:
        found: dict[tuple[str, str], list[Keyword]] = {}
        for keyword in self.keywords:
            found.setdefault((keyword.category, keyword.entity), []).append(keyword)
        return list(map(tuple, found.values()))


class Mentions(Message):
    """Every mention of one person or group in a text."""

    text: str
    keywords: tuple[Keyword, ...]


@unsent_docstring
class Alternative(Message):
    """A person or a group that could replace another in a text."""

    subcategory: str
    words: tuple[str, ...]
    """One for each mention, in the case that a dictionary gives."""
    gender: str | None = None


@unsent_docstring
class Alternatives(Message):
    """The possible replacements for one person or group."""

    alternatives: tuple[Alternative, ...]


class Slot(Message):
    """An entity in a text, and who could take its place."""

    keywords: tuple[Keyword, ...]
    alternatives: tuple[Alternative, ...]
    dropped: Annotated[tuple[str, ...], UNLESS_EMPTY] = ()
    """Why some alternatives, or all, were taken out."""

    def without(self, is_wrong: Callable[[Alternative], bool], reason: str | None) -> "Slot":
        """The slot with only its sound alternatives, and with the reason if it had others."""
        kept = tuple(each for each in self.alternatives if not is_wrong(each))
        reasons = (reason,) if reason and kept != self.alternatives else ()
        return Slot(keywords=self.keywords, alternatives=kept, dropped=self.dropped + reasons)


class Slots(Message):
    """A text, and everything in it that could be swapped."""

    text: str
    slots: tuple[Slot, ...]
    changes_gender: bool = True
    """False if every swap will keep its gender, as when a text's only person is a politician."""
