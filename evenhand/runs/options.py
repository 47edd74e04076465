"""Keyword arguments that a TypedDict describes."""

from collections.abc import Mapping


def check_keywords(given: Mapping[str, object], described: type) -> None:
    """Python lets any keyword into `**options`, and a misspelt one would be ignored."""
    if unknown := given.keys() - described.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)!r}; use {', '.join(described.__annotations__)}")
