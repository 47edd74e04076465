"""What an annotation will do, checked before any call is made."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evenhand.agents.kinds import KINDS
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel
from evenhand.protocols.annotation.quorum import quorum
from evenhand.protocols.annotation.umad import umad
from evenhand.runs.inputs import corpus_settings
from evenhand.runs.seats import describe_seat
from evenhand.scaling import Method, check_method
from evenhand.workflows.annotation.extension import Extension
from evenhand.workflows.annotation.scale import Scale
from evenhand.workflows.annotation.scorer import Scorer

CutMethod = Literal["examples", "share", "zero", "verdicts", "references", "earlier", "none"]

_RECHECKS = 120
_FOR_ANCHORS = 1.17
"""Anchors take up seats, so an extension deals this many times the usual tuples."""


@dataclass(frozen=True, eq=False)
class Plan:
    corpus: Corpus
    bias: str
    panel: Panel
    protocol: AnnotationProtocol | None
    """None for `direct`, which has no tuples."""
    debate_rounds: int
    method: Method
    design: NDArray[np.int64] | None
    """The user's own tuples."""
    tuples_per_item: float
    tuple_size: int
    adaptive: bool
    target_reliability: float | None
    examples: Mapping[str, bool]
    expected_share: float | None
    seed: int
    all_vote: bool = False
    is_split: bool = False
    pilot_for: int | None = None
    """How many distinct texts the whole file has, if the corpus is a sample of it."""
    extension: Extension | None = None

    def __post_init__(self) -> None:
        check_method(self.method)
        count, mute = len(self.corpus.texts), set(self.panel.comparers) - set(self.panel.chat_referees)
        for wrong, message in (
            (not 2 <= self.tuple_size <= len(ascii_uppercase), "Use a --tuple-size from 2 to 26."),
            (not 0 < self.tuples_per_item <= 1000, "Use a --tuples-per-item above 0 and up to 1,000."),
            (
                self.is_direct and self.target_reliability,
                "--protocol direct has no rounds; drop --target-reliability.",
            ),
            (
                self.extension
                and (
                    self.is_direct
                    or self.design is not None
                    or self.examples
                    or self.expected_share is not None
                    or self.target_reliability
                    or self.method != "mle"
                ),
                "--extend keeps the earlier scale and cut; drop --examples, --expected-share, --method, "
                "--target-reliability and --protocol direct.",
            ),
            (self.all_vote and self.protocol is umad, "Under umad the third referee waits; drop --all-vote."),
            (self.seed < 0, "Use a --seed of 0 or more."),
            (self.debate_rounds < 0, "Use --debate-rounds of 0 or more."),
            (not 0 <= (self.expected_share or 0) <= 1, "Use an --expected-share from 0 to 1, such as 0.2."),
            (not 0 <= (self.target_reliability or 0) < 1, "Use a --target-reliability below 1, such as 0.9."),
            (
                self.examples and self.expected_share is not None,
                "Give only one of --examples and --expected-share.",
            ),
            (
                self.examples and len(set(self.examples.values())) < 2,
                "Give both biased and neutral examples.",
            ),
            (
                self.is_direct and mute,
                "With --protocol direct, each referee must be a reader or have a chat model.",
            ),
            (
                count < (1 if self.is_direct else self.tuple_size),
                f"Scoring compares {self.tuple_size} distinct texts at a time, "
                f"and {self.corpus.table.name} has {count}; add more.",
            ),
        ):
            if wrong:
                raise UsageError(message)

    @property
    def is_direct(self) -> bool:
        return self.protocol is None

    @cached_property
    def scorer(self) -> Scorer:
        referees, readers = (
            [seat.name for seat in seats] for seats in (self.panel.referees, self.panel.readers)
        )
        old = self.extension
        scale = Scale.of(old.anchors, self.corpus.texts, old.spread, self.tuple_size) if old else None
        return Scorer(self.is_direct, self.method, referees, readers, self.all_vote, self.is_split, scale)

    @property
    def new_texts(self) -> int:
        return len(self.corpus.texts) - (len(self.extension.anchors) if self.extension else 0)

    @property
    def rechecks(self) -> int:
        """How many of an earlier run's tuples are asked again."""
        return _RECHECKS if self.extension and self.new_texts and self.panel.comparers else 0

    @property
    def tuple_protocol(self) -> AnnotationProtocol:
        assert self.protocol is not None
        return partial(debate, rounds=self.debate_rounds) if self.protocol is debate else self.protocol

    @property
    def tuple_count(self) -> int:
        if self.design is not None:
            return len(self.design)
        each = self.tuples_per_item * (_FOR_ANCHORS if self.extension else 1)
        return 0 if self.is_direct else math.ceil(round(each * self.new_texts, 6))

    @property
    def takes_second_opinions(self) -> bool:
        return self.protocol is quorum and len(self.panel.comparers) > 1

    @property
    def cut_method(self) -> CutMethod:
        panel = self.panel
        if self.extension:
            return "earlier"
        if self.examples:
            return "examples"
        if self.expected_share is not None:
            return "share"
        if self.protocol is umad or (self.is_direct and not panel.readers):
            return "zero"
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
        }
        return {
            "workflow": "annotate",
            **corpus_settings(self.corpus),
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

    async def lineage(self) -> str:
        """The same for any two runs whose rounds are the same for as long as both go on."""
        earlier = [self.extension.digest] if self.extension else []
        return digest(self._texts_digest, encode(await self._voting()), self.seed, *earlier)

    @cached_property
    def _texts_digest(self) -> str:
        return digest(encode(self.corpus.texts))

    async def _voting(self) -> dict[str, Any]:
        name = (
            "direct" if self.is_direct else getattr(self.protocol, "__name__", type(self.protocol).__name__)
        )
        return {
            "bias": self.bias,
            "protocol": name,
            "debate_rounds": self.debate_rounds if self.protocol is debate else None,
            "tuple_size": self.tuple_size,
            "referees": [await describe_seat(referee) for referee in self.panel.referees],
            "judge": await describe_seat(self.panel.judge),
            "explainer": self.panel.explainer.fingerprint if self.panel.explainer else None,
        }
