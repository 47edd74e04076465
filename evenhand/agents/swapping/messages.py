"""The messages of the keyword extractor and the substituter."""

from evenhand.core.messages import Message


class Keyword(Message):
    text: str
    start: int
    end: int
    category: str
    subcategory: str
    entity: str
    """The same for every mention of one person or group. For a term of the taxonomy, its key."""
    gender: str | None = None


class Keywords(Message):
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


class Alternative(Message):
    subcategory: str
    words: tuple[str, ...]
    """One for each mention, in the case that a dictionary gives."""
    gender: str | None = None


class Alternatives(Message):
    alternatives: tuple[Alternative, ...]
