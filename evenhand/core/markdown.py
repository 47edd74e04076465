"""Markdown in which any text stays text."""

import re
from collections.abc import Iterable, Sequence

from evenhand.core.text import printable

_MARKUP = re.compile(r"[\\|<\[`*_]")


def inline(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str(value).split())))


def table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(map(inline, line))} |" for line in lines)


def block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"
