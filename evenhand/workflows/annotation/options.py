"""From the user's choices to a plan."""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.explainer import Explainer
from evenhand.agents.kinds import read_kind
from evenhand.config import plugins
from evenhand.config.presets import local_panel
from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.corpus import Corpus, Source
from evenhand.corpus.labels import read_examples
from evenhand.protocols.annotation.all_vote import plenary
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.quorum import quorum
from evenhand.protocols.annotation.umad import umad
from evenhand.runs.options import check_keywords
from evenhand.scaling import Method
from evenhand.workflows.annotation.documents import split_sentences
from evenhand.workflows.annotation.extension import Extension
from evenhand.workflows.annotation.pilot import draw_rows
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.scale import with_anchors

PROTOCOLS: dict[str, AnnotationProtocol | None] = {
    "quorum": quorum,
    "umad": umad,
    "debate": debate,
    "direct": None,
}


class Options(TypedDict, total=False):
    """What shapes an annotation. Each has the flag of the same name."""

    text_column: str | None
    id_column: str | None
    model: Model | None
    """One chat model for every seat. With no model, config or panel, local readers sit."""
    config: AnyConfig | None
    panel: Panel | None
    preset: str | None
    """Which local readers: "quick" (the default) or "best"."""
    protocol: str | AnnotationProtocol
    debate_rounds: int
    explainer: str | os.PathLike[str] | None
    """The folder of an explainer, whose words are shown to referees who disagree in a `debate`."""
    method: Method | None
    """By default "mle", or "count" under `umad`."""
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


def make_plan(source: Source, bias: str, options: Options) -> Plan:
    check_keywords(options, Options)
    bias = read_kind(bias)
    corpus, pilot_for = _read_corpus(source, options)
    extension = Extension.of(earlier, corpus) if (earlier := options.get("extend")) is not None else None
    if extension:
        extension.check(bias, options.get("tuple_size", 4))
        corpus = with_anchors(corpus, extension.anchors)
    protocol = _find_protocol(options.get("protocol", "quorum"))
    if protocol is quorum and options.get("all_vote"):
        protocol = plenary
    method = options.get("method") or ("count" if protocol is umad and not extension else "mle")
    design = _index_tuples(corpus, options.get("tuples"))
    # Counts take no account of an item's company, so they need it to be random.
    can_adapt = method == "mle" and protocol is not umad and design is None
    return Plan(
        corpus=corpus,
        bias=bias,
        panel=_add_explainer(_seat_panel(bias, options), protocol, options),
        protocol=protocol,
        debate_rounds=options.get("debate_rounds", 2),
        method=method,
        design=design,
        tuples_per_item=_tuples_per_item(protocol, options),
        tuple_size=options.get("tuple_size", 4) if design is None else design.shape[1],
        adaptive=can_adapt and options.get("adaptive", True),
        target_reliability=options.get("target_reliability"),
        examples=_read_examples(options.get("examples"), corpus.text_column),
        expected_share=options.get("expected_share"),
        seed=options.get("seed", 0),
        all_vote=options.get("all_vote", False),
        is_split=bool(options.get("split")),
        pilot_for=pilot_for,
        extension=extension,
    )


def _read_corpus(source: Source, options: Options) -> tuple[Corpus, int | None]:
    """What is to be scored and, for a pilot, how many distinct texts the whole has."""
    if (split := options.get("split")) not in (None, "sentences"):
        raise UsageError(f'Texts cannot be split into {split!r}; use "sentences".')

    def scored(corpus: Corpus, places: Sequence[int]) -> Corpus:
        return split_sentences(corpus, places) if split else corpus

    corpus = Corpus.load(source, text_column=options.get("text_column"), id_column=options.get("id_column"))
    whole = scored(corpus, range(len(corpus.items)))
    if (size := options.get("sample")) is None:
        return whole, None
    return scored(*draw_rows(corpus, size, options.get("seed", 0))), len(whole.texts)


def _tuples_per_item(protocol: AnnotationProtocol | None, options: Options) -> float:
    if (given := options.get("tuples_per_item")) is not None:
        return given
    if options.get("target_reliability") is not None:
        return 6
    return 4 if options.get("preset") == "best" and protocol is not umad else 2


def _index_tuples(corpus: Corpus, tuples: Iterable[Sequence[str]] | None) -> NDArray[np.int64] | None:
    if tuples is None:
        return None
    items = {text: item for item, text in enumerate(corpus.texts)}
    rows = [[items.get(text, -1) for text in texts] for texts in tuples]
    if not rows or any(-1 in row or not len(set(row)) == len(row) == len(rows[0]) for row in rows):
        raise UsageError("Give tuples that each hold the same number of different texts from the corpus.")
    return np.array(rows, np.int64)


def _read_examples(
    examples: str | os.PathLike[str] | Mapping[str, bool] | None, text_column: str
) -> dict[str, bool]:
    if examples is None or isinstance(examples, Mapping):
        if any(biased not in (True, False) for biased in (examples or {}).values()):
            raise UsageError("Label each example True or False.")
        return {text: bool(biased) for text, biased in (examples or {}).items()}
    return read_examples(examples, text_column)


def _find_protocol(protocol: str | AnnotationProtocol) -> AnnotationProtocol | None:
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


def _seat_panel(bias: str, options: Options) -> Panel:
    panel, model, config = options.get("panel"), options.get("model"), options.get("config")
    if sum(choice is not None for choice in (panel, model, config, options.get("preset"))) > 1:
        raise UsageError("Give only one of a model, a config, a preset and a panel.")
    if config is not None:
        return Config.load(config).panel()
    return panel or (Panel.of(model) if model else local_panel(bias, options.get("preset") or "quick"))


def _add_explainer(panel: Panel, protocol: AnnotationProtocol | None, options: Options) -> Panel:
    if (folder := options.get("explainer")) is None:
        return panel
    if protocol in (quorum, plenary, umad, None):
        raise UsageError("Referees hear the explainer only in a debate; add --protocol debate.")
    return replace(panel, explainer=Explainer(folder))
