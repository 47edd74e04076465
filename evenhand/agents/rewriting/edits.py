"""A draft's diff as separate edits, each of which can be kept or left without the others."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evenhand.agents.articles import fit_articles
from evenhand.corpus.diffs import replacements
from evenhand.corpus.sentences import splice
from evenhand.explainers.words import STOP_WORDS, plain, word_spans, words_of

_STEM = 5
"""Words that begin with the same letters, such as "debunked" and "debunking", count as one."""
_NEAR, _NEAR_A_VERB = 2, 6
"""How many words may lie between an edit and one that completes it. A verb's preposition can be far off."""
_PREPOSITIONS = {"as", "at", "for", "in", "into", "of", "on", "through", "to", "with"}
"""The words on either side of one are often a set phrase, such as "taken for granted"."""
_MOST_LOST = 2
"""How many more words with content an edit may take out than it puts in."""
_LONGEST = 4
"""An edit that takes out more words with content than this is a paraphrase, and may say something else."""


class Patch(NamedTuple):
    """An edit: `new` takes the place of `old`, which is `text[start:end]`."""

    start: int
    end: int
    old: str
    new: str

    @property
    def removed(self) -> list[str]:
        """The words with content that it takes out."""
        return content_words(self.old, but=self.new)

    @property
    def is_small(self) -> bool:
        """An edit that grows mostly adds a claim. Only a label such as "anti-vaxxers" needs another word."""
        removed, added = len(self.removed), len(content_words(self.new, but=self.old))
        most_gained = int(any("-" in word for word in self.removed))
        return removed <= _LONGEST and -most_gained <= removed - added <= _MOST_LOST


def cuts_within(text: str, patch: Patch) -> Iterator[Patch]:
    """If an edit shortens the text, the smaller edits that each cut one of the words that it takes out."""
    if len(content_words(patch.new)) >= len(content_words(patch.old)):
        return
    for start, end in word_spans(text):
        is_between_words = text[start - 1 : start] == text[end : end + 1] == " "
        if patch.start <= start < patch.end and is_between_words and text[start:end] in patch.removed:
            yield Patch(start - 1, end, text[start - 1 : end], "")


def split_edits(text: str, draft: str) -> list[Patch]:
    """The edits that make the draft. Those that cannot stand without each other are joined."""
    patches = [Patch(a, b, text[a:b], new) for (a, b), new in replacements(text, draft).items()]
    joined: list[Patch] = []
    for patch in patches:
        first = next((at for at, other in enumerate(joined) if _depend(text, other, patch)), len(joined))
        joined[first:] = [_join(text, [*joined[first:], patch])]
    return joined


def apply_edits(text: str, patches: Iterable[Patch]) -> str:
    """The text with these edits, and "a" or "an" fitted to any word that now follows it."""
    return fit_articles(text, splice(text, {(patch.start, patch.end): patch.new for patch in patches}))


def _depend(text: str, first: Patch, second: Patch) -> bool:
    """Whether a word moves between two edits, they are one phrase, or one only completes the other."""
    if _lost(first) & _gained(second) or _gained(first) & _lost(second):
        return True
    between = text[first.end : second.start]
    is_one_phrase = between.strip() in _PREPOSITIONS and first.new and second.new
    if is_one_phrase and _join(text, [first, second]).is_small:
        return True
    words = {*words_of(second.old), *words_of(second.new)}
    reach = _NEAR_A_VERB if words and words <= _PREPOSITIONS else _NEAR
    is_near = len(between.split()) <= reach and not set(between) & set(',;:."\u201c\u201d')
    return is_near and (_only_completes(second) or _only_completes(first))


def _only_completes(patch: Patch) -> bool:
    """Whether an edit takes out no word with content, and so only adds to its neighbour or fits it in."""
    return not _lost(patch) and words_of(patch.old) != words_of(patch.new)


def _lost(patch: Patch) -> set[str]:
    return _stems(patch.old) - _stems(patch.new)


def _gained(patch: Patch) -> set[str]:
    return _stems(patch.new) - _stems(patch.old)


def _join(text: str, patches: list[Patch]) -> Patch:
    start, end = patches[0].start, patches[-1].end
    inside = {(patch.start - start, patch.end - start): patch.new for patch in patches}
    return Patch(start, end, text[start:end], splice(text[start:end], inside))


def content_words(words: str, but: str = "") -> list[str]:
    """The words that are neither stop words nor in `but`."""
    kept = {plain(word) for word in words_of(but)}
    return [word for word in words_of(words) if plain(word) not in STOP_WORDS | kept]


def _stems(words: str) -> set[str]:
    return {plain(word).removesuffix("s")[:_STEM] for word in content_words(words)}
