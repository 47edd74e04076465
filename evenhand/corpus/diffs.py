"""The words that differ between a text and its rewrite."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Literal

from evenhand.corpus.sentences import Span

_TOKEN = re.compile(r"\s*(?:\w+(?:[-'\u2019]\w+)*|\S)|\s+")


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
