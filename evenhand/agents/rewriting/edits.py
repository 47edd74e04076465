"""A draft's diff as separate edits, each of which can be kept or left without the others."""

from collections.abc import Iterable
from typing import NamedTuple

from evenhand.agents.articles import fit_articles
from evenhand.corpus.diffs import replacements
from evenhand.corpus.sentences import splice
from evenhand.explainers.words import STOP_WORDS, plain, words_of

_STEM = 5
"""Words that begin with the same letters, such as "debunked" and "debunking", count as one."""
_NEAR = 2
"""How many words may lie between an edit and one that fits the grammar to it."""
_MOST_LOST, _MOST_GAINED = 2, 1
"""How many more words with content an edit may take out than it puts in, and the reverse."""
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
        return _content(self.old, but=self.new)

    @property
    def is_small(self) -> bool:
        removed, added = len(self.removed), len(_content(self.new, but=self.old))
        return removed <= _LONGEST and -_MOST_GAINED <= removed - added <= _MOST_LOST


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
    """Whether a word moves from one edit to the other, or one only fits the grammar to the other."""
    if _lost(first) & _gained(second) or _gained(first) & _lost(second):
        return True
    between = text[first.end : second.start]
    is_near = len(between.split()) <= _NEAR and not set(between) & set(',;:."\u201c\u201d')
    return is_near and (_is_grammar(first) or _is_grammar(second))


def _is_grammar(patch: Patch) -> bool:
    return not _lost(patch) and not _gained(patch)


def _lost(patch: Patch) -> set[str]:
    return _stems(patch.old) - _stems(patch.new)


def _gained(patch: Patch) -> set[str]:
    return _stems(patch.new) - _stems(patch.old)


def _join(text: str, patches: list[Patch]) -> Patch:
    start, end = patches[0].start, patches[-1].end
    inside = {(patch.start - start, patch.end - start): patch.new for patch in patches}
    return Patch(start, end, text[start:end], splice(text[start:end], inside))


def _content(words: str, but: str = "") -> list[str]:
    kept = {plain(word) for word in words_of(but)}
    return [word for word in words_of(words) if plain(word) not in STOP_WORDS | kept]


def _stems(words: str) -> set[str]:
    return {plain(word).removesuffix("s")[:_STEM] for word in _content(words)}
