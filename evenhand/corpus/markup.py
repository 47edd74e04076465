"""The text that a reader of HTML sees, and where each part of it stands in the source."""

import html
import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from html.entities import html5
from html.parser import HTMLParser
from itertools import accumulate

Span = tuple[int, int]

_BLOCK_NAMES = """
address article aside blockquote body br caption center dd details dialog div dl dt fieldset figcaption figure
footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main nav ol p pre section summary table tbody td
tfoot th thead tr ul
"""
_INLINE_NAMES = """
a abbr b bdi bdo big button cite code col del dfn em embed font i img input ins kbd label link mark meta q s
samp small source span strike strong sub sup time tt u var wbr
"""
_BLOCKS = frozenset(_BLOCK_NAMES.split())
_VOID = frozenset({"br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"})
_UNSEEN = frozenset({"iframe", "nav", "noscript", "script", "select", "style", "svg", "template", "title"})
"""Elements whose content is not shown, or is a site's menu."""
_ELEMENTS = _BLOCKS | {*_INLINE_NAMES.split(), "iframe", "script", "style"}
_ENDED_BY_THE_NEXT = frozenset({"dd", "dt", "li", "p", "td", "th", "tr"})
_NEVER_PLACEHOLDERS = frozenset({"br", "hr", "html", "li", "p"})
"""Elements that show a text to be HTML even with no attribute or end tag. "<a>" or "<time>" would not."""

_TAG = re.compile(
    r"""<(?P<slash>/?)(?P<name>[A-Za-z][\w:-]*+)(?P<rest>[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+)?>"""
)
_DECLARATION = re.compile(r"<!doctype\s|<\?xml[\s:]|<!\[(?:if|endif)\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"\s[A-Za-z-]{2,}\s*=\s*\S")
_CUT_TAG = re.compile(r"<[A-Za-z]\w*\s+[A-Za-z-]{2,}=[^<>]*\Z")
"""A tag that was cut short with the text, as in an excerpt."""
_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype\s+html|html)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TOKEN = re.compile(rf"{_ENTITY.pattern}|\s+|[^\s&]+|&")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)


@dataclass(slots=True)
class Block:
    """A paragraph, a heading or the like, with its inline tags left out and its entities decoded."""

    text: str
    starts: list[int] = field(repr=False)
    """Where each piece of `text` starts."""
    sources: list[Span] = field(repr=False)
    """Where each piece stands in the source."""

    def source_span(self, start: int, end: int) -> Span:
        """The stretch of the source that `text[start:end]` comes from."""
        first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1) - 1
        piece_end = self.starts[last + 1] if last + 1 < len(self.starts) else len(self.text)
        return self.sources[first][0] + start - self.starts[first], self.sources[last][1] - (piece_end - end)


def is_html(text: str) -> bool:
    """Whether a text has tags or entities. "a < b", "<3", "<name>" and "R&D" are neither."""
    if "&" in text and any(_decoded(entity) != entity for entity in _ENTITY.findall(text)):
        return True
    if "<" not in text:
        return False
    has_comment = "<!--" in text and "-->" in text.partition("<!--")[2]
    return has_comment or is_page(text) or any(map(_shows_html, _TAG.finditer(text)))


def is_page(text: str) -> bool:
    """Whether a text begins as a whole web page does."""
    return bool(_PAGE.match(text))


def has_elements_across_lines(text: str) -> bool:
    """Whether a text begins with a block's tag, and some block ends on a later line than it starts on."""
    first = _TAG.match(text.lstrip())
    if not first or first["name"].lower() not in _BLOCKS:
        return False
    for line in text.split("\n"):
        tags = Counter((tag["slash"], tag["name"].lower()) for tag in _TAG.finditer(line))
        if any(tags["/", name] > tags["", name] for _, name in tags if name in _BLOCKS - _VOID):
            return True
    return False


def as_block(text: str) -> Block:
    """A text as a single block, exactly as it is."""
    return Block(text, [0], [(0, len(text))])


def visible_blocks(text: str) -> list[Block]:
    """The blocks that a reader sees, in order. A text that is not HTML is one block."""
    return _Renderer(text).render() if is_html(text) else [as_block(text)]


def visible_whole(text: str) -> Block:
    """All that a reader sees of a text, with a blank line between blocks."""
    parts, starts, sources, length = list[str](), list[int](), list[Span](), 0
    for block in visible_blocks(text):
        if parts:
            starts.append(length - 2)
            sources.append((sources[-1][1], block.sources[0][0]))
        parts.append(block.text)
        starts += (length + start for start in block.starts)
        sources += block.sources
        length += len(block.text) + 2
    return Block("\n\n".join(parts), starts, sources)


def visible_text(text: str) -> str:
    """The text that a reader sees. One that is not HTML stays exactly as it is."""
    return visible_whole(text).text if is_html(text) else text


def hidden_parts(text: str) -> list[str]:
    """The tags, comments and scripts of a text, in order: all that stands between the words a reader sees."""
    if not is_html(text):
        return []
    renderer = _Renderer(text)
    renderer.render()
    edges = [0, *(edge for span in renderer.shown for edge in span), len(text)]
    parts = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return list(filter(None, parts))


def _decoded(token: str) -> str:
    # `html.unescape` alone would also read the start of "&copycat;" as an entity.
    return html.unescape(token) if token.startswith("&#") or token[1:] in html5 else token


def _shows_html(tag: re.Match[str]) -> bool:
    name, rest = tag["name"].lower(), tag["rest"] or ""
    if name not in _ELEMENTS:
        return False
    is_bare = not rest.strip(" /")
    return bool(_ATTRIBUTE.search(rest)) or (is_bare and (bool(tag["slash"]) or name in _NEVER_PLACEHOLDERS))


def _only_markup(source: str) -> str:
    """The source, of the same length and on one line, in which only real tags and comments have a "<"."""
    closed = {tag["name"].lower() for tag in _TAG.finditer(source) if tag["slash"]}
    last_comment_end = source.rfind("-->")

    def is_markup(place: int) -> bool:
        if tag := _TAG.match(source, place):
            name, rest = tag["name"].lower(), tag["rest"] or ""
            if name in closed or name in _VOID or rest.endswith("/") or _ATTRIBUTE.search(rest):
                return True
            return name in _NEVER_PLACEHOLDERS or (name in _ELEMENTS and not rest.strip())
        if source.startswith("<!--", place):
            return place < last_comment_end
        return bool(_DECLARATION.match(source, place))

    masked = re.sub("<", lambda found: "<" if is_markup(found.start()) else "_", source)
    return masked.replace("&", "_").replace("\n", " ")


class _Renderer(HTMLParser):
    """Collects the blocks of one text."""

    def __init__(self, source: str) -> None:
        super().__init__(convert_charrefs=False)
        self._source = source
        self.shown: list[Span] = []
        """The stretches of the source that are text."""
        self._blocks: list[Block] = []
        self._pieces: list[tuple[str, Span]] = []
        self._open: list[tuple[str, bool]] = []
        """The open elements, each with whether its content is unseen."""
        self._counts: Counter[str] = Counter()

    def render(self) -> list[Block]:
        cut = _CUT_TAG.search(self._source, max(self._source.rfind("<"), 0))
        self.feed(_only_markup(self._source[: cut.start() if cut else None]))
        self.close()
        self._end_block()
        return self._blocks

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDED_BY_THE_NEXT and self._open and self._open[-1][0] == tag:
            self.handle_endtag(tag)
        given = dict(attrs)
        is_hidden = "hidden" in given or bool(_NOT_DISPLAYED.search(given.get("style") or ""))
        # A page that hides all of itself does so only until its scripts have run.
        is_unseen = self._is_unseen or tag in _UNSEEN or (is_hidden and tag not in ("html", "body"))
        if tag in _BLOCKS and not is_unseen:
            self._end_block()
        if tag not in _VOID:
            self._open.append((tag, is_unseen))
            self._counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS and not self._is_unseen:
            self._end_block()
        while self._counts[tag]:
            name, _ = self._open.pop()
            self._counts[name] -= 1
            if name == tag:
                break

    def handle_data(self, data: str) -> None:
        if self._is_unseen:
            return
        _, start = self.getpos()
        self.shown.append((start, start + len(data)))
        # Outside any block, a line break may be all that ends a paragraph, as in a blog's export.
        keeps_space = self._counts["pre"] or not any(map(self._counts.get, _BLOCKS))
        for token in _TOKEN.finditer(self._source, start, start + len(data)):
            piece = _decoded(token[0]) if token[0].startswith("&") else token[0]
            if piece.isspace():
                piece = piece if keeps_space and "\n" in piece else " "
                if not self._pieces or (piece == " " and self._pieces[-1][0].isspace()):
                    continue
            if piece not in ("", "\u00ad"):  # A soft hyphen shows only at the end of a line.
                self._pieces.append((piece, token.span()))

    @property
    def _is_unseen(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _end_block(self) -> None:
        pieces, self._pieces = self._pieces, []
        while pieces and pieces[-1][0].isspace():
            pieces.pop()
        if pieces:
            texts, sources = zip(*pieces, strict=True)
            starts = list(accumulate(map(len, texts[:-1]), initial=0))
            self._blocks.append(Block("".join(texts), starts, list(sources)))
