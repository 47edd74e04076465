"""What the plots of comparisons have in common."""

from html import escape

from evenhand.core.text import printable


def text(x: str | float, y: float, words: str, style: str = "") -> str:
    """An SVG element in which a user's words stay text."""
    return f'<text x="{x}" y="{y}" {style}>{escape(printable(words))}</text>'
