"""The options of an annotation, and the readers of those that take more than one form."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from evenhand.agents.panel.task import Task
from evenhand.config import plugins
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.corpus.labels import read_examples
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.runs.options import ModelOptions, RunOptions
from evenhand.scaling import Method
from evenhand.workflows.annotation.designs import GivenTuples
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
    task: Task | None
    """An attribute to rank by in place of a bias, as in a config's `[task]` table."""
    codebook: str | os.PathLike[str] | None
    """A text file with the study's definition, rules and examples, which every seat is given."""
    language: str | None
    """The language of the referees' reasons."""
    context_column: str | None
    """A column that is shown with each text, and not judged."""
    within: str | None
    """A column. Only texts that share a value in it are compared."""
    tuples: GivenTuples | None
    """Your own tuples: sequences of texts, or a file whose columns `Item1` to `ItemN` hold ids or texts."""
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
    beside = [options.get("context_column"), options.get("within")]

    def items_of(rows: Corpus, numbers: Sequence[int]) -> Corpus:
        rows = split_sentences(rows, numbers) if split else rows
        return Corpus.of(rows.table, rows.text_column, rows.id_column, beside) if any(beside) else rows

    whole = items_of(corpus, range(len(corpus.items)))
    if whole.text_column in whole.beside:
        raise UsageError(
            f"{whole.text_column!r} holds the texts; give --context-column or --within another column."
        )
    if (size := options.get("sample")) is None:
        return whole, None
    if size < 1:
        raise UsageError("Use a --sample of 1 or more.")
    return items_of(*corpus.sample(size, options.get("seed", 0))), len(whole.texts)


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
