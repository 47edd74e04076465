"""The parts of a text that a rewrite must leave as they are: quotations, links and markup."""

import re
from collections import Counter

from evenhand.corpus.markup import hidden_parts, visible_blocks, visible_text
from evenhand.corpus.sentences import Span, sentence_spans, splice

_CLOSING = "\"'\u201d\u2019\u00bb"
_MARKUP = re.compile(
    r"</?[A-Za-z][^<>\n]*>|&#?\w+;|`[^`\n]+`|\*\*|\]\([^()\s]*\)|\{\{?[^{}\n]*\}\}?"
    r"|\b(?:https?://|www\.)[^\s<>\"]*[\w/]|(?<![\w.+-])[\w.+-]*@\w+(?:[.-]\w+)*|(?<!\w)#\w+"
)
_QUOTATION = re.compile(
    r"""
      (?: \u201c | (?<![\w.,!?]) "(?!\s) ) (?: [^"\u201c\u201d\n] | \n(?!\s*\n) )* ["\u201d]?
    | (?<!\S) " [^"\n]+ " | \u00ab [^\u00ab\u00bb]* \u00bb
    | (?<!\w) ['\u2018] (?=[^\W\d]) (?: [^'\u2018\u2019\n] | (?<=\w) ['\u2019] (?=\w) )+ ['\u2019] (?!\w)
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"""["'\u201c\u2018]?QUOTE_(\d+)(?:([.,!?])?["'\u201d\u2019])?""")
_UNOPENED = re.compile(r'^[^"\u201c\u201d\n]*[^\s\d"\u201c\u201d]["\u201d](?!\w)', re.MULTILINE)


def quotation_spans(text: str) -> list[Span]:
    """Each quotation with its marks. One that lacks a mark runs to that end of its paragraph."""
    plain = _MARKUP.sub(lambda found: "_" * len(found[0]), text)  # An HTML attribute is no quotation.
    spans = [found.span() for found in _QUOTATION.finditer(plain)]
    for start, end in (found.span() for found in _UNOPENED.finditer(plain)):
        if not any(first < end <= last for first, last in spans):
            spans = [*(span for span in spans if not start <= span[0] < end), (start, end)]
    return sorted(spans)


def sentences_with_whole_quotations(text: str) -> list[Span]:
    """Each sentence, except that those which a quotation or a link runs across are joined.

    In HTML a sentence holds only the inline tags within it, and never runs from one block into the next.
    """
    return [block.source_span(*span) for block in visible_blocks(text) for span in _sentences(block.text)]


def _sentences(text: str) -> list[Span]:
    whole = [*quotation_spans(text), *(found.span() for found in _MARKUP.finditer(text))]
    spans: list[Span] = []
    for start, end in sentence_spans(text):
        if spans and any(first < start < last for first, last in whole):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def without_quotations(text: str) -> str:
    """The writer's own words, with no HTML and with an ellipsis for each quotation."""
    text = visible_text(text)
    return splice(text, dict.fromkeys(quotation_spans(text), '"..."'))


def hide_quotations(text: str) -> str:
    """The text with a numbered placeholder for each quotation. Its closing punctuation still shows."""
    placeholders = {}
    for number, (start, end) in enumerate(quotation_spans(text), 1):
        last = text[start:end].rstrip(_CLOSING)[-1:]
        placeholders[start, end] = f'"QUOTE_{number}{last if last in ".,!?" else ""}"'
    return splice(text, placeholders)


def restore_quotations(text: str, draft: str) -> str:
    """A rewrite of `hide_quotations(text)`, with the quotations back in their places."""
    quotations = {str(number): text[a:b] for number, (a, b) in enumerate(quotation_spans(text), 1)}

    def restore(found: re.Match[str]) -> str:
        quotation, mark = quotations.get(found[1], found[0]), found[2] or ""
        return quotation + (mark if quotation.rstrip(_CLOSING)[-1:].isalnum() else "")

    return _PLACEHOLDER.sub(restore, draft)


def altered(text: str, draft: str) -> list[str]:
    """The quotations, links and markup that one of the two has and the other lacks."""
    before, after = _fixed_parts(text), _fixed_parts(draft)
    if before != after:
        return list(before - after or after - before)
    # This takes in comments, scripts and tags of several lines, and the order of them all.
    ours, theirs = hidden_parts(text), hidden_parts(draft)
    return [] if "".join(ours).split() == "".join(theirs).split() else ours or theirs


def _fixed_parts(text: str) -> Counter[str]:
    return Counter([*(text[start:end] for start, end in quotation_spans(text)), *_MARKUP.findall(text)])
