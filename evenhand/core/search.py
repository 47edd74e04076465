"""Finding what a person typed in a text, whatever its case, accents, hyphens and quotation marks."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from evenhand.core.text import printable

_PLAIN = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u201e\u2010\u2011\u2013", "'''\"\"\"---", "\u00ad")
# Unicode does not take these letters apart, as it does those with accents.
_BARE = {
    code: named[1].lower()
    for code in range(0xC0, 0x2B0)
    if (named := re.match(r"LATIN SMALL LETTER (?:DOTLESS )?(\w)\b", unicodedata.name(chr(code), "")))
} | str.maketrans({"\xe6": "ae", "\u0153": "oe", "\xf0": "d", "\xfe": "th"})
_HYPHEN = re.compile(r"(?<=\w)-(?=\w)(?!(?<=\d-)\d)")
"""One inside a word. Between two digits it is a range or a date."""
_ACCENT = re.compile("[\u0300-\u036f]")
_TERM = re.compile(r'"([^"]+)"|(\S+)')


def fold(text: str) -> str:
    """The form in which texts and queries are compared."""
    return re.sub(r"\s+", " ", _fold_letters(text))


def joined(folded: str) -> str:
    """With each hyphenated word written as one."""
    return _HYPHEN.sub("", folded) if "-" in folded else folded


def spellings(folded: str) -> list[str]:
    """A folded text or term as it is, and with its hyphenated words written apart and as one."""
    if "-" not in folded:
        return [folded]
    return list(dict.fromkeys([folded, _HYPHEN.sub(" ", folded), joined(folded)]))


def searchable(text: str) -> str:
    """The form of a text in which to look for each of a term's `spellings`."""
    return "\n".join(spellings(fold(text)))


def holds(searched: str, term: str) -> bool:
    """Whether a `searchable` text holds a folded term."""
    return any(map(searched.__contains__, spellings(term)))


def terms_of(query: str) -> list[str]:
    """A query's words, and its phrases in double quotes, folded."""
    terms = (phrase.strip() or word.strip('"') or word for phrase, word in _TERM.findall(fold(query)))
    return [term for term in terms if term]


def matches(text: str, terms: Sequence[str]) -> list[tuple[int, int]]:
    """Where the terms are in a text, in order. Punctuation inside a term matches any other, or none."""
    patterns = (r"\W*".join(map("-?".join, re.findall(r"\w+", term))) or re.escape(term) for term in terms)
    if not (pattern := "|".join(sorted(patterns, key=len, reverse=True))):
        return []
    parts = list(map(_fold_letters, text))
    places = [place for place, part in enumerate(parts) for _ in part]
    return [
        (places[each.start()], places[each.end() - 1] + 1) for each in re.finditer(pattern, "".join(parts))
    ]


def snippet(text: str, terms: Sequence[str], width: int) -> str:
    """A part of a text, on one line, that holds the first match."""
    line = printable(" ".join(text.split()))
    first, end = next(iter(matches(line, terms)), (0, 0))
    start = max(first - width // 3, 0) if end >= width else 0
    return "…" * bool(start) + line[start : start + width] + "…" * (start + width < len(line))


def marked(text: str, query: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it matches the query."""
    done = 0
    for start, end in matches(text, terms_of(query)):
        yield from ((text[done:start], False), (text[max(start, done) : end], True))
        done = end
    yield text[done:], False


def _fold_letters(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", text.translate(_PLAIN).casefold()))
    return unicodedata.normalize("NFC", bare.translate(_BARE))
