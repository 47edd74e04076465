"""The options of an annotation, and the readers of those that take more than one form."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evenhand.config import plugins
from evenhand.config.presets import local_panel
from evenhand.config.schema import Config
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.corpus.labels import read_examples
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.runs.options import ModelOptions, RunOptions
from evenhand.scaling import Method
from evenhand.workflows.annotation.documents import split_sentences


class Options(RunOptions, ModelOptions, total=False):
    """The options of `annotate`. Each has the flag of the same name."""

    panel: Panel | None
    preset: str | None
    """Which local panel: "quick" (the default) or "best", which are readers, or "chat", which debates."""
    protocol: str | AnnotationProtocol
    debate_rounds: int
    explainer: str | os.PathLike[str] | None
    """The folder of an explainer, whose words are shown to referees who disagree in a `debate`."""
    method: Method | None
    """By default the protocol's: "mle", or "count" under `umad`."""
    tuples: Iterable[Sequence[str]] | None
    """Your own tuples of texts, in place of a design. Python only."""
    tuples_per_item: float | None
    """By default 2; 4 for the "best" preset, whose votes are free; at most 6 with a `target_reliability`."""
    tuple_size: int
    adaptive: bool
    target_reliability: float | None
    examples: str | os.PathLike[str] | Mapping[str, bool] | None
    """Labelled texts that set the cut for `is_biased`: a file, or each text and whether it is biased."""
    expected_share: float | None
    seed: int
    sample: int | None
    """A pilot: score this many rows, and project the cost of all."""
    split: Literal["sentences"] | None
    """Score each sentence, and sum them up in `documents.csv`."""
    all_vote: bool
    """Every referee votes on every tuple, and gets a column of scores."""
    extend: str | os.PathLike[str] | None
    """The folder of an earlier run, on whose scale the texts are placed."""


def choose_rows(corpus: Corpus, options: Options) -> tuple[Corpus, int | None]:
    """What is to be scored and, for a pilot, how many distinct texts the whole file has."""
    if (split := options.get("split")) not in (None, "sentences"):
        raise UsageError(f'Texts cannot be split into {split!r}; use "sentences".')
    whole = split_sentences(corpus, range(len(corpus.items))) if split else corpus
    if (size := options.get("sample")) is None:
        return whole, None
    if size < 1:
        raise UsageError("Use a --sample of 1 or more.")
    sample, places = corpus.sample(size, options.get("seed", 0))
    return split_sentences(sample, places) if split else sample, len(whole.texts)


def index_tuples(corpus: Corpus, tuples: Iterable[Sequence[str]] | None) -> NDArray[np.int64] | None:
    if tuples is None:
        return None
    items = {text: item for item, text in enumerate(corpus.texts)}
    rows = [[items.get(text, -1) for text in texts] for texts in tuples]
    if not rows or any(-1 in row or not len(set(row)) == len(row) == len(rows[0]) for row in rows):
        raise UsageError("Give tuples that each hold the same number of different texts from the corpus.")
    return np.array(rows, np.int64)


def labelled_examples(options: Options, text_column: str) -> dict[str, bool]:
    examples = options.get("examples")
    if examples is None or isinstance(examples, Mapping):
        if any(biased not in (True, False) for biased in (examples or {}).values()):
            raise UsageError("Label each example True or False.")
        return {text: bool(biased) for text, biased in (examples or {}).items()}
    return read_examples(examples, text_column)


def find_protocol(protocol: str | AnnotationProtocol) -> Callable[..., Any]:
    if isinstance(protocol, str) and ":" not in protocol:
        if protocol not in PROTOCOLS:
            raise UsageError(
                f"There is no protocol {protocol!r}; use {', '.join(PROTOCOLS)} or module:function."
            )
        return PROTOCOLS[protocol]
    found: AnnotationProtocol = plugins.load(protocol) if isinstance(protocol, str) else protocol
    with suppress(TypeError):
        inspect.signature(found).bind("talk", "lineup", "panel")
        if inspect.iscoroutinefunction(found) or inspect.iscoroutinefunction(type(found).__call__):
            return found
    raise UsageError("Write the protocol as `async def name(talk, lineup, panel)`.")


def choose_panel(bias: str, options: Options) -> Panel:
    panel, model, config = options.get("panel"), options.get("model"), options.get("config")
    if sum(choice is not None for choice in (panel, model, config, options.get("preset"))) > 1:
        raise UsageError("Give only one of a model, a config, a preset and a panel.")
    if config is not None:
        return Config.load(config).panel()
    return panel or (Panel.of(model) if model else local_panel(bias, options.get("preset") or "quick"))
