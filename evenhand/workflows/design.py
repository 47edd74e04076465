"""`evenhand design`: random tuples for a survey tool."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import Corpus, Source, write_table
from evenhand.runs.options import takes_keywords
from evenhand.runs.workflow import read_corpus
from evenhand.scaling import design_tuples
from evenhand.workflows.annotation.amounts import cautions, group_texts
from evenhand.workflows.options import DesignOptions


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
    corpus = read_corpus(source, options)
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
