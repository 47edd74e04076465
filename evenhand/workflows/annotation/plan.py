"""What an annotation will do, checked before any call is made."""

import inspect
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from string import ascii_uppercase
from typing import Any

from evenhand.agents.kinds import KINDS
from evenhand.config import plugins
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.corpus.labels import read_examples
from evenhand.protocols.annotation.defaults import defaults_of, name_of
from evenhand.protocols.annotation.panel import AnnotationProtocol
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.protocols.annotation.tuples import Subject
from evenhand.runs.options import flag
from evenhand.runs.seats import describe_seat
from evenhand.scaling import check_method
from evenhand.workflows.annotation.designs import cautions, design_within, index_tuples
from evenhand.workflows.annotation.documents import split_sentences
from evenhand.workflows.annotation.extension import Extension
from evenhand.workflows.annotation.scorer import Anchor, Scale, Scorer, with_anchors
from evenhand.workflows.annotation.seating import Seating
from evenhand.workflows.annotation.summary import CutMethod
from evenhand.workflows.options import AnnotateOptions

_RECHECKS = 120
_FOR_ANCHORS = 1.17
"""Anchors take up places in tuples, so an extension has this many times the usual tuples."""


class Plan:
    """The options of one annotation, with the protocol's defaults filled in."""

    def __init__(self, corpus: Corpus, bias: str | None, options: AnnotateOptions) -> None:
        self.options, self.seating = options, Seating(bias, options)
        self.bias, self.panel, self.seed = self.seating.bias, self.seating.panel, options.seed
        self.context_column, self.within = options.context_column, options.within
        _check_together(options)
        self.corpus, self.pilot_for = _choose_rows(corpus, options)
        self.is_split, self.all_vote = bool(options.split), options.all_vote
        self.extension = None if options.extend is None else Extension.of(options.extend, self.corpus)
        if self.extension:
            self.extension.check(self.bias, options.tuple_size)
            self.corpus = with_anchors(self.corpus, self.extension.anchors)

        protocol = _find_protocol(options.protocol)
        variant = defaults_of(protocol).all_vote
        if self.all_vote and callable(variant):
            protocol = variant
        defaults = defaults_of(protocol)
        self.protocol_name, self.defaults = name_of(protocol), defaults
        self.rounds = options.debate_rounds
        self.protocol = partial(protocol, rounds=self.rounds) if defaults.takes_rounds else protocol
        self.is_direct = not defaults.compares
        self.second_opinion = defaults.second_opinion if len(self.panel.comparers) > 1 else None

        self.method = options.method or ("mle" if self.extension else defaults.method)
        self.design = None if options.tuples is None else index_tuples(self.corpus, options.tuples)
        self.tuple_size = options.tuple_size if self.design is None else self.design.shape[1]
        # Counts take no account of which texts a text was compared with, so they need random tuples.
        self.can_adapt = (
            self.method == "mle" and defaults.adaptive and self.design is None and not self.within
        )
        self.adaptive = self.can_adapt and options.adaptive
        self.target_reliability = options.target_reliability
        usual = defaults.tuples_per_item or (4 if options.preset == "best" else 2)
        self.usual_tuples_per_item = usual if self.target_reliability is None else 6
        self.tuples_per_item = options.tuples_per_item or self.usual_tuples_per_item
        self.examples = _labelled_examples(options, self.corpus.text_column)
        self.expected_share = options.expected_share
        self._check()
        if self.within and not self.is_direct:
            self.design = design_within(
                self.corpus, self.within, self.tuples_per_item, self.tuple_size, self.seed
            )
        self.cautions = (
            [] if self.design is None or self.is_direct else cautions(self.design, len(self.corpus.texts))
        )

    def _check(self) -> None:
        check_method(self.method)
        count, direct, labels = len(self.corpus.texts), self.is_direct, set(self.examples.values())
        share, target = self.expected_share, self.target_reliability
        has_own_scale = direct or labels or target or self.method != "mle" or share is not None
        for wrong, message in (
            (not 2 <= self.tuple_size <= len(ascii_uppercase), "Give --tuples of 2 to 26 texts."),
            (
                self.extension and (has_own_scale or self.design is not None),
                "--extend keeps the earlier scale and cut; drop --examples, --expected-share, --method, "
                "--target-reliability and --protocol direct.",
            ),
            (
                self.all_vote and not self.defaults.all_vote,
                f"Under {self.protocol_name} some referees wait their turn; drop --all-vote.",
            ),
            (labels and share is not None, "Give only one of --examples and --expected-share."),
            (len(labels) == 1, "Give both biased and neutral examples."),
            (
                direct and self.panel.comparers != self.panel.chat_referees,
                "With --protocol direct, each referee must be a reader or have a chat model.",
            ),
            (
                count < (1 if direct else self.tuple_size),
                f"Scoring compares {self.tuple_size} distinct texts at a time, "
                f"and {self.corpus.table.name} has {count}; add more.",
            ),
        ):
            if wrong:
                raise UsageError(message)

    @cached_property
    def subject(self) -> Subject:
        corpus, parts = self.corpus, {}
        if corpus.beside:
            texts = corpus.by_item(corpus.text_column)
            contexts = corpus.by_item(self.context_column) if self.context_column else [""] * len(texts)
            parts = dict(zip(corpus.texts, zip(texts, map(str.strip, contexts), strict=True), strict=True))
        return Subject(self.bias, self.seating.task is not None, parts)

    @property
    def attribute(self) -> str:
        """The task's name, or nothing if bias is judged."""
        return self.bias if self.seating.task else ""

    @cached_property
    def scorer(self) -> Scorer:
        referees = [seat.name for seat in self.panel.referees]
        readers = [seat.name for seat in self.panel.readers]
        old = self.extension
        scale = Scale.of(old.anchors, self.corpus.texts, old.spread, self.tuple_size) if old else None
        return Scorer(
            self.is_direct,
            self.method,
            referees,
            readers,
            self.all_vote,
            self.is_split,
            scale,
            self.attribute,
        )

    @property
    def new_texts(self) -> int:
        return len(self.corpus.texts) - (len(self.extension.anchors) if self.extension else 0)

    @property
    def rechecks(self) -> int:
        """How many of an earlier run's tuples are asked again."""
        return _RECHECKS if self.extension and self.new_texts and self.panel.comparers else 0

    @property
    def tuple_count(self) -> int:
        if self.design is not None:
            return len(self.design)
        each = self.tuples_per_item * (_FOR_ANCHORS if self.extension else 1)
        return 0 if self.is_direct else math.ceil(round(each * self.new_texts, 6))

    @property
    def cut_method(self) -> CutMethod:
        panel = self.panel
        if self.extension:
            return "earlier"
        if self.examples:
            return "examples"
        if self.expected_share is not None:
            return "share"
        if self.defaults.cut_at_zero or (self.is_direct and not panel.readers):
            return "zero"
        if self.within and not self.is_direct:  # No one score divides every group.
            return "none"
        if panel.chat_referees:
            return "verdicts"
        return "references" if self.bias in KINDS and not panel.comparers else "none"

    async def settings(self) -> dict[str, Any]:
        """Everything that shapes the outputs. Runs that differ in any of it are kept apart."""
        optional = {
            "all_vote": self.all_vote,
            "split": self.is_split and "sentences",
            "pilot_for": self.pilot_for,
            "extends": self.extension and self.extension.settings,
            "task": self.seating.task and self.seating.task.model_dump(),
            "codebook": self.seating.codebook,
            "language": self.seating.language,
            "context_column": self.context_column,
            "within": self.within,
            "advisers": [await describe_seat(adviser) for adviser in self.panel.advisers],
        }
        return {
            **await self._voting(),
            "direct": self.is_direct,
            "tuples": self.tuple_count,
            "method": self.method,
            "design": None if self.design is None else digest(encode(self.design)),
            "tuples_per_item": float(self.tuples_per_item),
            "adaptive": self.adaptive,
            "target_reliability": self.target_reliability,
            "examples": self.examples,
            "expected_share": self.expected_share,
            **{name: value for name, value in optional.items() if value},
        }

    def add_anchors(self, anchors: list[Anchor]) -> None:
        """Give an extension further anchors, which tuples kept from an earlier one hold."""
        if self.extension:
            self.extension = replace(self.extension, anchors=[*self.extension.anchors, *anchors])
            self.corpus = with_anchors(self.corpus, anchors)
            vars(self).pop("scorer", None)

    async def _voting(self) -> dict[str, Any]:
        return {
            "bias": self.bias,
            "protocol": self.protocol_name,
            "debate_rounds": self.rounds if self.defaults.takes_rounds else None,
            "tuple_size": self.tuple_size,
            "referees": [await describe_seat(referee) for referee in self.panel.referees],
            "judge": await describe_seat(self.panel.judge),
            "explainer": self.panel.explainer.fingerprint if self.panel.explainer else None,
        }


def _check_together(options: AnnotateOptions) -> None:
    given = {name for name, value in options if value is not None}
    is_file = isinstance(options.tuples, os.PathLike)
    for name, others in (
        ("within", ("tuples", "extend", "examples", "target_reliability")),
        ("context_column", ("extend",)),
        ("tuples", ("sample", "split", "target_reliability") if is_file else ()),
    ):
        for other in others:
            if name in given and other in given:
                raise UsageError(f"{flag(name)} cannot go with {flag(other)}; drop one of them.")


def _choose_rows(corpus: Corpus, options: AnnotateOptions) -> tuple[Corpus, int | None]:
    """What is to be scored and, for a pilot, how many distinct texts the whole file has."""
    beside = [options.context_column, options.within]

    def items_of(rows: Corpus, numbers: Sequence[int]) -> Corpus:
        rows = split_sentences(rows, numbers) if options.split else rows
        return Corpus.of(rows.table, rows.text_column, rows.id_column, beside) if any(beside) else rows

    whole = items_of(corpus, range(len(corpus.items)))
    if whole.text_column in whole.beside:
        raise UsageError(
            f"{whole.text_column!r} holds the texts; give --context-column or --within another column."
        )
    if options.sample is None:
        return whole, None
    return items_of(*corpus.sample(options.sample, options.seed)), len(whole.texts)


def _labelled_examples(options: AnnotateOptions, text_column: str) -> dict[str, bool]:
    examples = options.examples
    if examples is None or isinstance(examples, Mapping):
        if any(biased not in (True, False) for biased in (examples or {}).values()):
            raise UsageError("Label each example True or False.")
        return {text: bool(biased) for text, biased in (examples or {}).items()}
    return read_examples(examples, text_column)


def _find_protocol(protocol: str | AnnotationProtocol) -> Callable[..., Any]:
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
