"""What the engine needs from anything that answers calls."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from evenhand.core.calls import Call, Price, Reply, Usage


async def _nothing() -> None:
    """Outside an engine there is no budget to ask."""


@dataclass(slots=True)
class Report:
    """A model's notes on one call, which the engine puts in the transcript."""

    errors: list[str] = field(default_factory=list)
    """One line for each attempt that failed and was made again."""
    latency: float | None = None
    """Seconds that the last attempt took, without the time spent queueing for it."""
    ticket: str | None = None
    """What the model passed to `Waiting` when it was last given this call, such as its id in a batch."""
    billed: Usage | None = None
    """Set it after an attempt that gave no reply but may be billed, such as one that timed out."""
    before_sending: Callable[[], Awaitable[None]] = _nothing
    """Await it just before each attempt. It counts what was `billed`, and may raise `BudgetExceeded`."""
    batch_log: "BatchLog | None" = None
    """The log that `deliver` will be given for this call. Each engine has its own."""


class BatchLog(Protocol):
    """What a model has to remember from one run to the next. It is kept in the transcript."""

    def read(self) -> list[dict[str, Any]]: ...

    async def write(self, entry: dict[str, Any]) -> None: ...


class Model(ABC):
    """A way to reach a model. One instance serves every agent that sits on it."""

    name: str
    concurrency: int = 64
    """The most calls that the engine has in flight at once."""
    price: Price | None = None
    """None when unknown."""
    metered: bool = True
    """Its calls count against a budget. Local models' do not."""
    weighs_answers: bool = True
    """It replies to a call that has `answers` with their log-odds. Otherwise a reader asks for logprobs."""
    batch: bool = False
    """It keeps the calls that it makes wait, and `deliver` gets them answered."""
    reports_attempts: bool = False
    """It awaits `Report.before_sending`. Otherwise a call counts as sent once `complete` begins."""
    provider_name: str = "custom"
    """Who serves it, for spans."""
    server: tuple[str, int] | None = None
    """The host and port that serve it, for spans."""
    trial_calls: int | None = None
    """The most calls in flight until one has had a whole reply, so that few show what the server needs."""

    @abstractmethod
    async def identify(self) -> str:
        """A fingerprint that changes whenever the answers might. It is recorded, so it holds no secret."""

    @abstractmethod
    async def complete(self, call: Call, report: Report) -> Reply:
        """Answer a call.

        Raises:
            CallFailed: this call cannot be answered, though others can.
            UsageError, RunStopped: no call can be answered.
            Waiting: the answer comes later.
        """

    async def deliver(self, notebook: BatchLog) -> None:  # noqa: B027 - most models answer at once
        """Return once `complete` has an answer for every call that it has made wait."""

    def batch_collector(self) -> "Model | None":
        """This model with `batch` on, to collect what an earlier run submitted. It submits nothing.

        :meta private:
        """
        return None

    async def close(self) -> None:  # noqa: B027 - most models hold nothing
        """Let go of connections and the like. The model opens them again when next called.

        Another engine may share the model, so calls in flight must be left to finish.
        """
