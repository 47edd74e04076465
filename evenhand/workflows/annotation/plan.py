"""What an annotation will do, checked before any call is made."""

import inspect
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib import resources
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.config import plugins
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, read_table
from evenhand.corpus.labels import LabelReading, read_examples
from evenhand.corpus.sentences import split_sentences
from evenhand.corpus.tuples import index_tuples
from evenhand.protocols.annotation.all_vote import all_vote
from evenhand.protocols.annotation.defaults import defaults_of, name_of
from evenhand.protocols.annotation.panel import AnnotationProtocol, ReaderCut
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.protocols.annotation.tuples import Subject
from evenhand.runs.options import flag
from evenhand.runs.seats import describe_seat
from evenhand.scaling import Method, check_method
from evenhand.scaling.top_up import Group
from evenhand.workflows.annotation.designs import cautions, group_texts
from evenhand.workflows.annotation.extension import Extension
from evenhand.workflows.annotation.pool import Ints
from evenhand.workflows.annotation.scorer import Anchor, Scorer, with_anchors
from evenhand.workflows.annotation.seating import Seating
from evenhand.workflows.annotation.summary import CutMethod
from evenhand.workflows.options import AnnotateOptions

TUPLES_AN_EXAMPLE = 8
_TUPLES_AFTER_A_SCREEN = 0.4
_FEWEST_CHECKS = 40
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

        self.screen = self.seating.screen
        self.readers = [
            *{r.name: r for each in (self.screen, self.panel) if each for r in each.readers}.values()
        ]
        self.method = options.method or self._usual_method(protocol)
        self.design = None if options.tuples is None else np.array(index_tuples(self.corpus, options.tuples))
        self.tuple_size = options.tuple_size if self.design is None else self.design.shape[1]
        # Counts take no account of which texts a text was compared with, so they need random tuples.
        learns = self.method == "mle" or (self.method == "model" and bool(self.panel.comparers))
        self.can_adapt = learns and defaults.adaptive and self.design is None and not self.within
        self.adaptive = self.can_adapt and options.adaptive
        self.target_reliability = options.target_reliability
        self.usual_tuples_per_item = (defaults.tuples_per_item or 2) if self.target_reliability is None else 6
        self._without_screen = options.tuples_per_item or self.usual_tuples_per_item
        if self.screen:
            self.usual_tuples_per_item = _TUPLES_AFTER_A_SCREEN
        self.tuples_per_item = options.tuples_per_item or self.usual_tuples_per_item
        self.examples, self.labels_read = _labelled_examples(options, self.corpus.text_column)
        self.expected_share = options.expected_share
        self._check()
        groups = self.groups_without_screen
        together = [group.items for group in groups] if self.design is None else list(self.design)
        self.scored: Ints = np.unique(np.concatenate(together))
        """The texts that get a score."""
        self.cautions = cautions(together, len(self.corpus.texts))

    def _usual_method(self, protocol: object) -> Method:
        """The model, unless the protocol's own results would be lost in it or another scale is extended."""
        is_own = protocol not in (*PROTOCOLS.values(), all_vote)
        if self.extension:
            return "model" if self.extension.study.scorer.is_model else "mle"
        if self.is_direct:  # Chat models' ratings have a fixed scale, so alone they are only averaged.
            return "model" if self.readers and not is_own else "mle"
        return (
            "mle"
            if is_own and self.defaults.method == "model" and not self.panel.comparers
            else self.defaults.method
        )

    def _check(self) -> None:
        check_method(self.method)
        count, direct, labels = len(self.corpus.texts), self.is_direct, set(self.examples.values())
        share, target = self.expected_share, self.target_reliability
        has_own_scale = (
            direct
            or labels
            or target
            or self.method != self._usual_method(self.protocol)
            or share is not None
        )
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
            (
                self.screen and self.method != "model",
                "A screen needs --method model, and a protocol that has it.",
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
        seats = [{"name": seat.name, "reads": seat in self.panel.readers} for seat in self.panel.referees]
        screen = [{"name": seat.name} for seat in self.screen.readers] if self.screen else []
        settings = {**self._scoring(), "referees": seats, "screen": screen}
        return Scorer.of(settings, self.extension.anchors if self.extension else [], self.corpus)

    @cached_property
    def labelled(self) -> dict[str, bool]:
        """The texts that set the cut, each with whether it is biased."""
        return references(self.bias) if self.cut_method == "references" else self.examples

    @cached_property
    def texts(self) -> list[str]:
        """The corpus's texts, and after them the labelled texts that it does not hold."""
        return list(dict.fromkeys([*self.corpus.texts, *self.labelled]))

    @property
    def labelled_items(self) -> tuple[Ints, NDArray[np.bool_]]:
        items = {text: item for item, text in enumerate(self.texts)}
        return np.array([items[text] for text in self.labelled], np.int64), np.array(
            [*self.labelled.values()], bool
        )

    @property
    def compares_examples(self) -> bool:
        """Whether labelled texts are placed by votes. Otherwise they are scored alone."""
        return bool(self.examples and self.panel.comparers) and not self.is_direct

    @property
    def groups_without_screen(self) -> list[Group]:
        groups = group_texts(self.corpus, self.within, self._without_screen, self.tuple_size, self.seed)
        count = math.ceil(round(self._without_screen * _FOR_ANCHORS * self.new_texts, 6))
        return [groups[0]._replace(count=count)] if self.extension else groups

    @property
    def new_texts(self) -> int:
        return len(self.corpus.texts) - (len(self.extension.anchors) if self.extension else 0)

    @property
    def rechecks(self) -> int:
        """How many of an earlier run's tuples are asked again."""
        return _RECHECKS if self.extension and self.new_texts and self.panel.comparers else 0

    @cached_property
    def tuples_without_screen(self) -> int:
        if self.design is None:
            return 0 if self.is_direct else sum(group.count for group in self.groups_without_screen)
        given = self.options.tuples_per_item
        return min(
            len(self.design), math.ceil(round(given * self.new_texts, 6)) if given else len(self.design)
        )

    @property
    def tuple_count(self) -> int:
        if not self.screen or self.options.tuples_per_item:
            return self.tuples_without_screen
        return min(
            max(round(self.tuples_per_item * self.new_texts), 2 * _FEWEST_CHECKS), self.tuples_without_screen
        )

    @property
    def random_checks(self) -> int:
        """How many tuples, or texts under `direct`, go to the panel at random so that a screen is checked."""
        if self.is_direct:
            return max(3 * _FEWEST_CHECKS // 2, round(3 * math.sqrt(self.new_texts)))
        return min(max(_FEWEST_CHECKS, self.tuple_count // 8), math.ceil(self.tuple_count / 2))

    @property
    def verdict_count(self) -> int:
        return verdicts_for(len(self.corpus.texts))

    @property
    def reader_cut(self) -> ReaderCut | None:
        return (self.screen or self.panel).cut

    @property
    def cut_method(self) -> CutMethod:
        panel = self.panel
        if self.extension:
            return "earlier"
        if self.examples:
            return "examples"
        if self.expected_share is not None:
            return "share"
        if self.defaults.cut_at_zero or (self.is_direct and not self.readers):
            return "zero"
        if self.within and not self.is_direct:  # No one score divides every group.
            return "none"
        # A screened run of a few tuples should not spend most of its calls on the cut.
        is_tiny = (
            self.screen and not self.is_direct and self.tuple_count < min(self.verdict_count, _FEWEST_CHECKS)
        )
        if self.reader_cut and (is_tiny or not panel.chat_referees):
            return "fixed"
        if panel.chat_referees:
            return "verdicts"
        return "references" if self.bias in KINDS and not panel.comparers else "none"

    async def settings(self) -> dict[str, Any]:
        """Everything that shapes the outputs. Runs that differ in any of it are kept apart."""
        optional = {
            "pilot_for": self.pilot_for,
            "codebook": self.seating.codebook,
            "language": self.seating.language,
            "context_column": self.context_column,
            "advisers": [await describe_seat(adviser) for adviser in self.panel.advisers],
            "screen": self.screen and [await describe_seat(reader) for reader in self.screen.readers],
            "reader_cut": self.reader_cut and {"value": self.reader_cut.value},
        }
        return {
            **await self._voting(),
            **self._scoring(),
            "tuples": self.tuple_count,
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
            self.scored = np.arange(len(self.corpus.texts))
            for name in ("scorer", "texts"):
                vars(self).pop(name, None)

    def _scoring(self) -> dict[str, Any]:
        """The settings, other than the seats, from which a `Scorer` is made."""
        optional = {
            "all_vote": self.all_vote,
            "split": self.is_split and "sentences",
            "extends": self.extension and self.extension.settings,
            "task": self.seating.task and self.seating.task.model_dump(),
            "within": self.within,
        }
        always = {"direct": self.is_direct, "method": self.method, "tuple_size": self.tuple_size}
        return always | {name: value for name, value in optional.items() if value}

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


def verdicts_for(texts: int) -> int:
    """How many verdicts set the cut of a corpus. Its error then shrinks as the corpus grows."""
    return min(texts, round(7 * math.sqrt(texts)))


def references(bias: str) -> dict[str, bool]:
    """Model-written sentences of a built-in kind, and whether each was written to be biased."""
    with resources.as_file(resources.files("evenhand") / "data" / "references.csv") as path:
        table = read_table(path)
    rows = zip(*map(table.column, ("kind", "biased", "text")), strict=True)
    return {text: biased == "1" for kind, biased, text in rows if kind == bias}


def _check_together(options: AnnotateOptions) -> None:
    given = {name for name, value in options if value is not None and value is not False}
    is_file = isinstance(options.tuples, os.PathLike)
    for name, others in (
        ("within", ("tuples", "extend", "examples", "target_reliability")),
        ("context_column", ("extend",)),
        ("screen", ("extend", "target_reliability", "all_vote")),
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


def _labelled_examples(
    options: AnnotateOptions, text_column: str
) -> tuple[dict[str, bool], LabelReading | None]:
    """The examples and, if they are from a file, how its labels were read."""
    examples = options.examples
    if examples is None or isinstance(examples, Mapping):
        if any(biased not in (True, False) for biased in (examples or {}).values()):
            raise UsageError("Label each example True or False.")
        return {text: bool(biased) for text, biased in (examples or {}).items()}, None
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
