"""Telling the line breaks that only wrap a paragraph from those that end a heading, an item or a text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from evenhand.corpus.markup import Span

_LINE = re.compile(r"\S[^\r\n]*")
_STOP = "[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][\"')\\]*_\u201d\u2019\u00bb\u300d]*"
_ENDS_SENTENCE = re.compile(rf"{_STOP}\Z")
_INNER_STOP = re.compile(rf"\w{{3}}{_STOP} [A-Z]")
_ITEM = re.compile(r"(?:[-*+\u2022\u00b7\u25e6]|\(?(?:\d{1,2}|[a-z])[.)]|#{1,6})\s|\||```")
_HEADING = re.compile(r"#{1,6}\s|\||```|[\W_]*\Z")
"""A Markdown heading, a row of a table, a fence or a rule, none of which runs on."""
_UNFINISHED = re.compile(
    r"(?:[,\uff0c\u3001]|\b(?:a|an|and|as|at|by|for|from|in|of|on|or|that|the|to|with|Mrs?\.|Ms\.|Dr\.))\Z"
)
_OPENER = re.compile(r"\W*(?:The|A|An|It|This|These|There|We|He|She|They|In|On|When|After)\b")
_UNSPACED = "\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_BREAK = re.compile(r"(?<!\s)[^\S\r\n]*+[\r\n][\s>]*")
_BREAK_IN_WORD = re.compile(
    rf"(?<=\w-){_BREAK.pattern}|\u00ad{_BREAK.pattern}|(?<=[{_UNSPACED}]){_BREAK.pattern}(?=[{_UNSPACED}])"
)
_NARROWEST, _WIDEST = 25, 200
_LONGEST_WORD = 15
_NEARLY = 0.8
_LEAST_SHARE = 0.2
"""Of a wrapped file's characters, the least that stand on lines which stop in the middle of a sentence."""
_MOST_LINES = 10
"""Of one sentence."""
_SAMPLE_LINES = 5000


class Line(NamedTuple):
    """A line that is not blank, without the space around it."""

    text: str
    start: int
    follows_blank: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def words(self) -> str:
        """The text without the marks of a quoted message."""
        return self.text.lstrip("> ")

    @property
    def ends_sentence(self) -> bool:
        return bool(_ENDS_SENTENCE.search(self.text[-8:]))


def broken_lines(text: str) -> list[Line]:
    """The lines that stop in the middle of a sentence, if a text is prose wrapped to a width. Else none."""
    lines = list(islice(_lines(text), _SAMPLE_LINES))
    breaks = [(line, below) for line, below in pairwise(lines) if _runs_on(line, below)]
    if not breaks:
        return []
    width = _width([line for line, _ in breaks])
    broken = [line for line, below in breaks if _is_full(line, below, width)]
    # Texts in lower case with no full stops seem to run on too, but their lines are of every length.
    starts = [lines[0], *(below for line, below in pairwise(lines) if line.ends_sentence)]
    is_wrapped = (
        _NARROWEST <= width <= _WIDEST
        and len(broken) >= _NEARLY * len(breaks)
        and _characters(broken) >= _LEAST_SHARE * _characters(lines)
        and 2 * sum(line.words[:1].islower() for line in starts) < len(starts)
        and 10 * sum(len(re.findall(_STOP, line.text)) for line in lines) >= len(broken)
    )
    return broken if is_wrapped else []


def line_spans(text: str) -> list[Span]:
    """Each line that is not blank."""
    return [(line.start, line.end) for line in _lines(text)]


def paragraph_spans(text: str) -> list[Span]:
    """Each paragraph, heading, item of a list, or line that stands alone."""
    lines = list(_lines(text))
    if len(lines) < 2:
        return [(line.start, line.end) for line in lines]
    broken = broken_lines(text)
    width, will_end = _width(broken or lines), _reach_a_full_stop(lines)
    spans = [(lines[0].start, lines[0].end)]
    for place, (line, below) in enumerate(pairwise(lines), 1):
        is_first = spans[-1][0] == line.start
        is_full = _NARROWEST <= width <= _WIDEST and _is_full(line, below, width)
        may_be_heading = is_first and not _INNER_STOP.search(line.text)
        is_prose = will_end[place] or (is_full and bool(broken or not is_first or _is_item(line)))
        if _is_wrap(line, below, is_full=is_full, is_prose=is_prose, may_be_heading=may_be_heading):
            spans[-1] = spans[-1][0], below.end
        else:
            spans.append((below.start, below.end))
    return spans


def on_one_line(text: str) -> str:
    """A paragraph's lines joined by spaces, except after a hyphen and in scripts that have no spaces."""
    return _BREAK.sub(" ", _BREAK_IN_WORD.sub("", text)) if "\n" in text or "\r" in text else text


def _lines(text: str) -> Iterator[Line]:
    end = 0
    for found in _LINE.finditer(text):
        gap, end = text[end : found.start()], found.end()
        yield Line(found[0].rstrip(), found.start(), max(gap.count("\n"), gap.count("\r")) > 1)


def _is_wrap(line: Line, below: Line, *, is_full: bool, is_prose: bool, may_be_heading: bool) -> bool:
    """Whether a paragraph goes on from one line to the next.

    `is_prose` says that these are no lines of a bare list, since a sentence ends soon or others wrap too.
    """
    if _HEADING.match(line.words) or _HEADING.match(below.words) or _is_item(below):
        return False
    if below.follows_blank:  # A new page, or double spacing.
        return is_full and _runs_on(line, below) and below.words[0].islower()
    if is_prose and _UNFINISHED.search(line.text[-8:]) and " " in line.text:
        return True
    if line.ends_sentence:  # It may end in an abbreviation, which is for the sentence splitter to say.
        return is_full and is_prose and (not may_be_heading or not _OPENER.match(below.words))
    if below.words[0].islower():
        return is_prose and (is_full or (line.text.count(" ") >= 2 and not line.text.endswith(":")))
    looks_like_heading = line.text.isupper() != below.text.isupper() or bool(_OPENER.match(below.words))
    return is_full and is_prose and not (may_be_heading and looks_like_heading)


def _is_item(line: Line) -> bool:
    return bool(_ITEM.match(line.words))


def _reach_a_full_stop(lines: Sequence[Line]) -> list[bool]:
    """For each line, whether a sentence ends on it or on one of the next few, as none does in a list."""
    reached, distance = [], len(lines) + _MOST_LINES
    for line in reversed(lines):
        distance = 0 if line.ends_sentence or _INNER_STOP.search(line.text) else distance + 1
        reached.append(distance < _MOST_LINES)
        distance += _MOST_LINES * line.follows_blank
    return reached[::-1]


def _runs_on(line: Line, below: Line) -> bool:
    """Whether a line has no end, and the next begins with a letter that is no capital."""
    first = below.words[:1]
    return first.isalpha() and not (first.isupper() or line.ends_sentence or _is_item(below))


def _is_full(line: Line, below: Line, width: int) -> bool:
    """Whether the next word would hardly have fitted on a line."""
    word = below.words[:_LONGEST_WORD].partition(" ")[0]
    return _NEARLY * width <= len(line.text) + 1 + len(word) and _NEARLY * len(line.text) <= width


def _width(lines: Sequence[Line]) -> int:
    """The length of the longest lines, apart from a few that may hold a long address."""
    return sorted(len(line.text) for line in lines)[len(lines) * 9 // 10]


def _characters(lines: Sequence[Line]) -> int:
    return sum(len(line.text) for line in lines)
