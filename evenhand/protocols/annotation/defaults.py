"""What an annotation protocol declares about itself, so that no other code asks which one it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from evenhand.protocols.annotation.panel import AnnotationProtocol
from evenhand.scaling import Method

ProtocolT = TypeVar("ProtocolT", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class ProtocolDefaults:
    """How an annotation runs a protocol unless the user says otherwise. Use it as a decorator."""

    name: str | None = None
    """The name under which runs record it. By default, the function's."""
    method: Method = "model"
    """The estimator that turns its votes into scores."""
    adaptive: bool = True
    """Whether later tuples may group texts that have similar scores."""
    tuples_per_item: float | None = None
    """By default 2, or more where votes are free."""
    cut_at_zero: bool = False
    """Whether every score above 0 counts as biased, in place of a cut that is set by evidence."""
    calls_per_tuple: float | None = None
    """The calls to endpoints that a tuple takes on average. By default, a dry run simulates it."""
    methods: str | None = None
    """A sentence that describes it, for `audit methods`, which itself counts rulings and later rounds."""
    methods_for_readers: str | None = None
    """A sentence about readers, where `methods` describes only the chat referees."""
    second_opinion: AnnotationProtocol | None = None
    """A longer protocol, through which tuples go again while reliability is low."""
    all_vote: AnnotationProtocol | bool = True
    """The protocol that takes its place under `--all-vote`, or else whether that flag is allowed."""
    counts_like: str | None = None
    """The name of a protocol whose votes it only adds to, so that either can extend the other's run."""
    takes_rounds: bool = False
    """Whether it is given `--debate-rounds`, as the keyword `rounds`."""
    uses_explainer: bool = True
    uses_advisers: bool = True
    comparers_for_judge: int | None = 0
    """How many comparing referees it takes for the judge ever to be heard. None if it never is."""
    most_referees: int | None = None
    """How many of the panel's referees it hears, if not all."""
    compares: bool = True
    """False if it takes a `Passage` in place of a `Lineup`, and returns each referee's score for it."""

    def __call__(self, protocol: ProtocolT) -> ProtocolT:
        protocol.defaults = self  # type: ignore[attr-defined]
        return protocol


def defaults_of(protocol: object) -> ProtocolDefaults:
    declared = getattr(protocol, "defaults", None)
    return declared if isinstance(declared, ProtocolDefaults) else ProtocolDefaults()


def name_of(protocol: object) -> str:
    """The name under which a protocol is recorded."""
    return defaults_of(protocol).name or getattr(protocol, "__name__", type(protocol).__name__)
