"""What the plots of findings have in common."""

import math
from html import escape

from evenhand.core.text import printable

_MOST_STEPS = 7


def ticks(low: float, high: float) -> dict[float, str]:
    """Round values from `low` to `high`, with their labels. They step by 1, 2 or 5 times a power of ten."""
    least = (high - low or 1) / _MOST_STEPS
    power = math.floor(math.log10(least))
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10.0**power) >= least)
    decimals = max(-math.floor(math.log10(step)), 0)
    counts = range(math.ceil(round(low / step, 9)), math.floor(round(high / step, 9)) + 1)
    return {count * step: f"{count * step:,.{decimals}f}" for count in counts}


def text(x: str | float, y: float, words: str, style: str = "") -> str:
    """An SVG element in which a user's words stay text."""
    return f'<text x="{x}" y="{y}" {style}>{escape(printable(words))}</text>'
