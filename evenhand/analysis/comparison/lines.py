"""One row of a comparison's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from evenhand.analysis.metrics import Figure


@dataclass(frozen=True)
class Line:
    """The estimates for one group, or for the difference between two."""

    names: Mapping[str, str | int]
    """Its `group` with the numbers of `texts` and of those `labelled`, or its `first` and `second` groups.

    For a category, its `class` comes first.
    """
    figures: Mapping[str, Figure | None]
    """`mean_score`, `panel`, and with gold, `labels` and `corrected`."""
