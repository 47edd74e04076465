"""How a conversation ended."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evenhand.core.messages import Message
from evenhand.transcript.records import Status as Status

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


@dataclass(frozen=True, slots=True)
class Question:
    """A request whose answer comes later, by way of `Engine.answer`."""

    agent: str
    request: Message
    reply_type: type[Any]
    stage: str
    conversation: str
    attempt: int
    key: str
    shared: bool


@dataclass(frozen=True, slots=True)
class Outcome(Generic[ItemT, ResultT]):
    """How one conversation ended."""

    item: ItemT
    index: int
    """The item's place among those given to `Engine.map`."""
    conversation: str
    status: Status
    result: ResultT | None = None
    """What the protocol returned, when the status is "done"."""
    error: Exception | None = None
    """What it raised, when the status is "failed" or "refused". With "done", what left it incomplete."""
    questions: tuple[Question, ...] = ()
    """What it asked of people, when the status is "waiting"."""
    seq: int = 0
    """Its place in the transcript."""
