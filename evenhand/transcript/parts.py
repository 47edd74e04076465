"""Storing once the text that many events repeat: a prompt's opening turns, a schema, and an item's texts."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

COLUMNS = ("opening", "schema", "text1", "text2", "text3", "text4")

_VALUE_MARKS, _TEXT_MARKS = ('"Ⓞ"', '"Ⓢ"'), "①②③④"
"""What stands for each column's part in a stored body. Bodies are ASCII, so none holds these by itself."""
_STRING = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')
_SHORTEST = 16
_MOST_REMEMBERED = 50_000


class Repeated(NamedTuple):
    """The pieces of an event's JSON that other events are likely to hold too."""

    texts: Sequence[str] = ()
    """The contents of strings."""
    values: tuple[str, str] = ("", "")
    """Whole values or runs of members, such as a request's opening turns and its schema."""


def texts_in(encoded: str) -> list[str]:
    """The contents of the strings in some JSON that are worth storing once."""
    # Compact JSON has a space or a backslash only inside a string, so these can match nowhere else.
    found = (
        text for text in _STRING.findall(encoded) if len(text) >= _SHORTEST and (" " in text or "\\" in text)
    )
    return list(found)[: len(_TEXT_MARKS)]


class Parts:
    """Takes the repeated pieces out of bodies. `new` holds those that have yet to be stored."""

    def __init__(self) -> None:
        self.new: dict[int, str] = {}
        self._ids: dict[str, int] = {}

    def take_out(self, body: str, repeated: Repeated) -> tuple[str, list[int | None]]:
        """The body with marks in the place of its parts, and the parts' ids for `COLUMNS`."""
        ids: list[int | None] = [None] * len(COLUMNS)
        for column, (value, mark) in enumerate(zip(repeated.values, _VALUE_MARKS, strict=True)):
            if len(value) >= _SHORTEST:
                body, ids[column] = body.replace(value, mark, 1), self._id(value)
        for column, (text, mark) in enumerate(
            zip(repeated.texts, _TEXT_MARKS, strict=False), len(_VALUE_MARKS)
        ):
            # After a quotation mark, a text cannot begin in the middle of an escape.
            if (shorter := body.replace(f'"{text}', f'"{mark}')) != body:
                body, ids[column] = shorter, self._id(text)
        return body, ids

    def _id(self, part: str) -> int:
        """A part's id is its digest, so storing it needs no look-up."""
        if (id := self._ids.get(part)) is None:
            if len(self._ids) >= _MOST_REMEMBERED:
                self._ids.clear()
            id = self._ids[part] = int.from_bytes(hashlib.sha256(part.encode()).digest()[:8], signed=True)
            self.new[id] = part
        return id
