"""Reading the columns that a comparison holds fixed."""

import math
from collections.abc import Sequence

import numpy as np

from evenhand.analysis.comparison.inference import Ints
from evenhand.analysis.comparison.regression import Control
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import Table
from evenhand.corpus.table import group_names


def read_control(table: Table, name: str) -> Control:
    """A column of numbers, or else of categories. A blank is NaN."""
    cells = table.column(name)
    names, places = numbered(cells)
    if not names:
        raise UsageError(f"The column {name!r} is empty; leave that --control out.")
    numbers = np.array([*map(_number, names), np.nan])[places]
    stray = (places >= 0) & np.isnan(numbers)
    if not stray.any():
        return Control(name, numbers, is_category=False)
    # As categories, each number would be compared only with itself.
    if len(names) > 20 and stray.sum() < 0.1 * (places >= 0).sum():
        raise UsageError(
            f"The column {name!r} holds numbers, but also {excerpt(cells[int(stray.argmax())])!r}; "
            "make such cells plain numbers, or leave them blank."
        )
    return Control(name, np.where(places < 0, np.nan, places), is_category=True)


def numbered(cells: Sequence[str]) -> tuple[list[str], Ints]:
    """The values, whatever their case or padding, in their commonest spelling; and each cell's, or -1."""
    names = group_names(cells)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, names)))}
    return list(numbers), np.array([numbers.get(name, -1) for name in names], np.int64)


def _number(cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan
