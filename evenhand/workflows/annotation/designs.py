"""The groups within which tuples are drawn, and the export of a design."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus, Source, write_table
from evenhand.corpus.table import group_names
from evenhand.runs.options import takes_keywords
from evenhand.scaling import design_tuples
from evenhand.scaling.top_up import Group
from evenhand.workflows.annotation.pool import Ints
from evenhand.workflows.options import DesignOptions


def group_texts(
    corpus: Corpus, within: str | None, tuples_per_item: float, size: int, seed: int
) -> list[Group]:
    """The texts that may share a tuple. Each value of `within` has its own seed, and needs `size` texts."""
    if within is None:
        return [
            Group(
                np.arange(len(corpus.texts)), math.ceil(round(tuples_per_item * len(corpus.texts), 6)), seed
            )
        ]
    by_value: dict[str, list[int]] = {}
    for item, value in enumerate(group_names(corpus.by_item(within))):
        by_value.setdefault(value, []).append(item)
    groups = [
        Group(
            np.array(items),
            math.ceil(round(max(tuples_per_item, 1 / size) * len(items), 6)),
            int(digest(seed, value), 16),
        )
        for value, items in by_value.items()
        if value and len(items) >= size
    ]
    if not groups:
        raise UsageError(
            f"No value of {within!r} has {size} distinct texts; lower --tuple-size, or choose another column."
        )
    return groups


def cautions(together: Sequence[Ints], n_items: int) -> list[str]:
    """What the user should know about the scores, given the tuples or groups in which texts are compared."""
    items, found = np.concatenate(together), []
    shown = np.unique(items)
    if left_out := n_items - len(shown):
        found.append(
            f"Texts that are in no tuple get no score: {left_out:,}. Under --within, those are texts with "
            "a blank value, or in a group smaller than --tuple-size."
        )
    first = np.repeat([each[0] for each in together], list(map(len, together)))
    links = coo_array((np.ones(len(items)), (first, items)), shape=(n_items, n_items))
    groups = len(set(connected_components(links, directed=False)[1][shown]))
    if groups > 1:
        found.append(
            f"The tuples fall into {groups:,} groups that are never compared with each other, so scores do "
            "not compare across those groups."
        )
    return found


@takes_keywords(DesignOptions)
def export_design(
    source: Source, out: str | os.PathLike[str], *, texts: bool = False, **keywords: Any
) -> Path:
    """Write random tuples for a survey tool, in the shape that `annotate` takes as `tuples`.

    The columns `Item1` to `ItemN` hold ids, or with `texts` the texts themselves.
    """
    options, path = DesignOptions(**keywords), Path(out)
    if path.exists():
        raise UsageError(f"{path} exists; move it away, or give --out another name.")
    corpus = Corpus.load(source, text_column=options.text_column, id_column=options.id_column)
    if options.within is not None:
        corpus = Corpus.of(corpus.table, corpus.text_column, options.id_column, [options.within])
    size = options.tuple_size
    groups = group_texts(corpus, options.within, options.tuples_per_item or 2, size, options.seed)
    design = np.concatenate(
        [items[design_tuples(len(items), count, size=size, seed=seed)] for items, count, seed in groups]
    )
    for caution in cautions(list(design), len(corpus.texts)):
        get_logger().warning(caution)
    names = corpus.by_item(corpus.text_column) if texts else corpus.ids
    columns = [f"Item{slot + 1}" for slot in range(options.tuple_size)]
    write_table(path, columns, ([names[item] for item in row] for row in design))
    return path
