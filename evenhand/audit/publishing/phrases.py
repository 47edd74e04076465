"""Finding a text or a fragment of it, whatever its case, accents, punctuation or escapes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

Words = tuple[str, ...]

FRAGMENT = 5
"""How many words in a row count as a piece of a text. Fewer are shared by unrelated texts too often."""
_FEWEST_LETTERS = 12
_NEARLY_ALL = 0.8
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrtbf])")
_ACCENT = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


def words_of(text: str) -> Words:
    """A text's words in lower case. In scripts written without spaces, each character is one."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return tuple(_WORD.findall(text.casefold()))


def fragments_of(words: Words) -> Iterator[Words]:
    """Each run of words that would give a text away. A very short text has none."""
    if len(words) >= FRAGMENT:
        yield from _runs(words, FRAGMENT)
    elif sum(map(len, words)) >= _FEWEST_LETTERS:
        yield words


class Phrases:
    """Runs of words to look for, less those that also stand in texts which are published."""

    def __init__(self, wanted: Iterable[Words], published: Iterable[str] = ()) -> None:
        self._wanted = set(wanted)
        self._lengths = sorted(set(map(len, self._wanted)))
        for text in published if self._wanted else ():
            self._wanted -= self.found_in(text)

    def found_in(self, text: str) -> set[Words]:
        words = words_of(text) if self._wanted else ()
        return {run for length in self._lengths for run in self._wanted.intersection(_runs(words, length))}


def near_duplicates(texts: Iterable[str], of: Collection[str]) -> set[str]:
    """The texts that hold one of some others whole, or have nearly all of their words in common with it."""
    originals = [words for words in set(map(words_of, of)) if words]
    candidates = {text: words_of(text) for text in texts} if originals else {}
    counts = Counter(word for words in candidates.values() for word in set(words))
    # A text that lacks all of an original's rarest few words cannot be close to it.
    by_word: dict[str, list[Words]] = defaultdict(list)
    for words in originals:
        distinct = sorted(set(words), key=counts.__getitem__)
        for word in distinct[: int(len(distinct) * (1 - _NEARLY_ALL)) + 2]:
            by_word[word].append(words)
    return {
        text
        for text, words in candidates.items()
        if any(_is_close(words, each) for each in {o for word in words for o in by_word.get(word, ())})
    }


def _is_close(words: Words, original: Words) -> bool:
    ours, theirs = set(words), set(original)
    holds_it = any(fragments_of(original)) and original in _runs(words, len(original))
    return holds_it or len(ours & theirs) >= _NEARLY_ALL * len(ours | theirs)


def _runs(words: Words, length: int) -> Iterator[Words]:
    return zip(*(words[start:] for start in range(length)), strict=False)
