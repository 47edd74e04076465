"""The words that differ between a text and its rewrite."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Literal

from evenhand.corpus.sentences import Span

_TOKEN = re.compile(r"\s*(?:\w+(?:[-'\u2019]\w+)*|\S)|\s+")
_WORD = re.compile(r"\w+")


def replacements(before: str, after: str) -> dict[Span, str]:
    """The spans of `before` that changed, and what took their place. `splice` makes `after` from them."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    starts, found = [0, *accumulate(map(len, old))], {}
    for action, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            start, words = starts[i], "".join(new[k:m])
            space = int(i < j and before[start] == words[:1] == " ")
            found[start + space, starts[j]] = words[space:]
    return found


def word_diff(before: str, after: str) -> Iterator[tuple[str, Literal["", "del", "ins"]]]:
    """Both texts as tracked changes: pieces that are kept, deleted or inserted."""
    position = 0
    for (start, end), words in replacements(before, after).items():
        yield before[position:start], ""
        if start < end:
            yield before[start:end], "del"
        if words:
            yield words, "ins"
        position = end
    yield before[position:], ""


def source_of(before: str, after: str) -> Callable[[int], Span]:
    """A function from the start of a word in `after` to that word in `before`, or to what it replaced."""
    changes = replacements(before, after)

    def source(place: int) -> Span:
        growth = 0
        for (start, end), words in changes.items():
            if place < start + growth:
                break
            if place < start + growth + len(words):
                return start, end
            growth += len(words) - (end - start)
        word = _WORD.match(before, place - growth)
        return place - growth, word.end() if word else place - growth + 1

    return source
