"""The keyword options that workflows share."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict

from evenhand.core.models import Model
from evenhand.corpus import Corpus, Format, Source

if TYPE_CHECKING:  # It would import every role, which reading a transcript does not need.
    from evenhand.config.schema import AnyConfig


class RunOptions(TypedDict, total=False):
    """The options of every workflow that goes through a corpus."""

    out: str | os.PathLike[str] | None
    """The folder for the results and the transcript. By default, `runs/` and the file's name."""
    text_column: str | None
    """The column of texts, if it is not obvious."""
    id_column: str | None
    max_cost: float | None
    """US dollars that the folder's calls may cost in all, earlier ones included."""
    max_calls: int | None
    """Likewise, for the number of calls to endpoints."""
    retry_refused: bool
    """Ask again where a model refused."""
    format: Format
    """Also write the results as "jsonl", "xlsx" or "parquet"."""
    progress: bool
    """Show progress bars on stderr, as is the default."""


class ModelOptions(TypedDict, total=False):
    """Which models take the roles. With neither option, local ones do."""

    model: Model | None
    """One chat model for every role."""
    config: "AnyConfig | None"


def read_corpus(source: Source, options: RunOptions) -> Corpus:
    return Corpus.load(source, text_column=options.get("text_column"), id_column=options.get("id_column"))


def check_keywords(given: Mapping[str, object], described: type) -> None:
    """Refuse a keyword that a TypedDict lacks, which `**options` would take and then ignore."""
    if unknown := given.keys() - described.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)!r}; use {', '.join(described.__annotations__)}")
