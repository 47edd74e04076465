"""What an annotation will do, checked before any call is made."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.config import plugins
from evenhand.config.presets import references
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Source
from evenhand.corpus.labels import LabelReading, read_examples
from evenhand.corpus.loading import check_lengths, with_unit, without_html
from evenhand.corpus.markup import visible_text
from evenhand.corpus.sentences import split_sentences
from evenhand.corpus.tuples import index_tuples
from evenhand.protocols.annotation.defaults import defaults_of, name_of
from evenhand.protocols.annotation.panel import ReaderCut
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.protocols.annotation.tuples import Subject
from evenhand.runs.options import flag
from evenhand.runs.seats import describe_seat
from evenhand.runs.workflow import read_corpus
from evenhand.scaling import Ints, Method, check_method
from evenhand.workflows.annotation.amounts import Amounts
from evenhand.workflows.annotation.extension import Extension
from evenhand.workflows.annotation.scorer import Anchor, Scorer, with_anchors
from evenhand.workflows.annotation.seating import Seating
from evenhand.workflows.annotation.summary import CutMethod
from evenhand.workflows.options import AnnotateOptions

TUPLES_AN_EXAMPLE = 8
_RECHECKS = 120


class Plan:
    """The options of one annotation, with the protocol's defaults filled in."""

    def __init__(self, corpus: Corpus, bias: str | None, options: AnnotateOptions) -> None:
        self.options, self.seating = options, Seating(bias, options)
        self.bias, self.panel, self.screen = self.seating.bias, self.seating.panel, self.seating.screen
        self.seed, self.within, self.expected_share = options.seed, options.within, options.expected_share
        _check_together(options)
        self.corpus, self.pilot_for = _choose_rows(corpus, options)
        self.extension = None if options.extend is None else Extension.of(options.extend, self.corpus)
        if self.extension:
            self.extension.check(self.bias, options.tuple_size)
            self.corpus = with_anchors(self.corpus, self.extension.anchors)

        protocol: Any = plugins.load_protocol(options.protocol)
        variant: Any = defaults_of(protocol).all_vote
        self._is_built_in = protocol in PROTOCOLS.values()
        protocol = variant if options.all_vote and callable(variant) else protocol
        defaults = defaults_of(protocol)
        self.protocol_name, self.defaults, self.is_direct = name_of(protocol), defaults, not defaults.compares
        rounds = {"rounds": options.debate_rounds} if defaults.takes_rounds else {}
        self.protocol: Callable[..., Any] = partial(protocol, **rounds)
        self.second_opinion = defaults.second_opinion if len(self.panel.comparers) > 1 else None

        self.readers = self.seating.readers
        self.method = options.method or self._usual_method
        self.design = None if options.tuples is None else np.array(index_tuples(self.corpus, options.tuples))
        self.tuple_size = options.tuple_size if self.design is None else self.design.shape[1]
        # Counts take no account of which texts a text was compared with, so they need random tuples.
        learns = self.method == "mle" or (self.method == "model" and bool(self.panel.comparers))
        self.can_adapt = learns and defaults.adaptive and self.design is None and not self.within
        self.adaptive = self.can_adapt and options.adaptive
        self.examples, self.labels_read = _labelled_examples(options, self.corpus.text_column)
        self._check()
        self.amounts = Amounts(self.corpus, options, defaults, self.design, self.new_texts)

    @property
    def _usual_method(self) -> Method:
        """The model, unless the protocol's own results would be lost in it or another scale is extended."""
        if self.extension:
            return "model" if self.extension.study.scorer.is_model else "mle"
        if self.is_direct:  # Chat models' ratings have a fixed scale, so alone they are only averaged.
            return "model" if self.readers and self._is_built_in else "mle"
        has_only_own_votes = not (self._is_built_in or self.panel.comparers)
        return "mle" if has_only_own_votes and self.defaults.method == "model" else self.defaults.method

    def _check(self) -> None:
        check_method(self.method)
        count, direct, labels = len(self.corpus.texts), self.is_direct, set(self.examples.values())
        share, target = self.expected_share, self.options.target_reliability
        has_own_scale = direct or labels or target or self.method != self._usual_method or share is not None
        or_split = (
            "" if self.options.split else ", or score the sentences of long ones with --split sentences"
        )
        for wrong, message in (
            (not 2 <= self.tuple_size <= len(ascii_uppercase), "Give --tuples of 2 to 26 texts."),
            (
                self.extension and (has_own_scale or self.design is not None),
                "--extend keeps the earlier scale and cut; drop --examples, --expected-share, --method, "
                "--target-reliability and --protocol direct.",
            ),
            (
                self.options.all_vote and not self.defaults.all_vote,
                f"Under {self.protocol_name} some referees wait their turn; drop --all-vote.",
            ),
            (self.screen and self.method != "model", "--screen needs --method model; drop one of them."),
            (labels and share is not None, "Give only one of --examples and --expected-share."),
            (len(labels) == 1, "Give both biased and neutral examples."),
            (
                direct and self.panel.comparers != self.panel.chat_referees,
                "With --protocol direct, each referee must be a reader or have a chat model.",
            ),
            (
                count < (1 if direct else self.tuple_size),
                f"Scoring compares {self.tuple_size} distinct texts at a time, "
                f"and {self.corpus.table.name} has {count}; add more{or_split}.",
            ),
        ):
            if wrong:
                raise UsageError(message)

    @cached_property
    def subject(self) -> Subject:
        corpus, column, parts = self.corpus, self.options.context_column, {}
        if corpus.beside:
            texts = corpus.by_item(corpus.text_column)
            contexts = corpus.by_item(column) if column else [""] * len(texts)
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
        places = np.array([items[text] for text in self.labelled], np.int64)
        return places, np.array([*self.labelled.values()], bool)

    @property
    def compares_examples(self) -> bool:
        """Whether labelled texts are placed by votes. Otherwise they are scored alone."""
        return bool(self.examples and self.panel.comparers) and not self.is_direct

    @property
    def new_texts(self) -> int:
        return len(self.corpus.texts) - (len(self.extension.anchors) if self.extension else 0)

    @property
    def rechecks(self) -> int:
        """How many of an earlier run's tuples are asked again."""
        return _RECHECKS if self.extension and self.new_texts and self.panel.comparers else 0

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
        is_tiny = self.screen and not self.is_direct and self.amounts.are_few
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
            "context_column": self.options.context_column,
            "advisers": [await describe_seat(adviser) for adviser in self.panel.advisers],
            "screen": self.screen and [await describe_seat(reader) for reader in self.screen.readers],
            "reader_cut": self.reader_cut and {"value": self.reader_cut.value},
        }
        return {
            "bias": self.bias,
            "protocol": self.protocol_name,
            "debate_rounds": self.options.debate_rounds if self.defaults.takes_rounds else None,
            "referees": [await describe_seat(referee) for referee in self.panel.referees],
            "judge": await describe_seat(self.panel.judge),
            "explainer": self.panel.explainer.fingerprint if self.panel.explainer else None,
            **self._scoring(),
            "tuples": self.amounts.tuples,
            "design": None if self.design is None else digest(encode(self.design)),
            "tuples_per_item": float(self.amounts.tuples_per_item),
            "adaptive": self.adaptive,
            "target_reliability": self.options.target_reliability,
            "examples": self.examples,
            "expected_share": self.expected_share,
            **{name: value for name, value in optional.items() if value},
        }

    def add_anchors(self, anchors: list[Anchor]) -> None:
        """Give an extension further anchors, which tuples kept from an earlier one hold."""
        if self.extension:
            self.extension = replace(self.extension, anchors=[*self.extension.anchors, *anchors])
            self.corpus = with_anchors(self.corpus, anchors)
            self.amounts = Amounts(self.corpus, self.options, self.defaults, None, self.new_texts)
            for name in ("scorer", "texts"):
                vars(self).pop(name, None)

    def _scoring(self) -> dict[str, Any]:
        """The settings, other than the seats, from which a `Scorer` is made."""
        optional = {
            "all_vote": self.options.all_vote,
            "split": self.options.split,
            "extends": self.extension and self.extension.settings,
            "task": self.seating.task and self.seating.task.model_dump(),
            "within": self.within,
        }
        always = {"direct": self.is_direct, "method": self.method, "tuple_size": self.tuple_size}
        return always | {name: value for name, value in optional.items() if value}


def read_input(source: Source, options: AnnotateOptions) -> Corpus:
    """The texts, or the documents that are to be split. Those keep their HTML, for the sake of offsets."""
    is_split = options.split is not None
    corpus = read_corpus(with_unit(source, "documents") if is_split else source, options, keeps_html=is_split)
    if options.context_column is None or options.as_is:
        return corpus
    return replace(corpus, table=without_html(corpus.table, options.context_column))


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
        rows = split_sentences(rows, numbers, as_is=options.as_is) if options.split else rows
        return Corpus.of(rows.table, rows.text_column, rows.id_column, beside) if any(beside) else rows

    whole = items_of(corpus, range(len(corpus.items)))
    if options.split:
        check_lengths(whole)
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
        labels, reading = {text: bool(biased) for text, biased in (examples or {}).items()}, None
    else:
        labels, reading = read_examples(examples, text_column)
    if not options.as_is:
        labels = {seen: biased for text, biased in labels.items() if (seen := visible_text(text))}
    return labels, reading
