"""The transcript's events as typed values. They are data: nothing that they name is ever imported."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from evenhand.core.calls import Usage

Status = Literal["done", "failed", "refused", "waiting"]


@dataclass(frozen=True)
class RecordedRun:
    """One set of settings that was run in a folder, however many times it was resumed."""

    id: str
    version: str
    """The release of Evenhand that last ran it."""
    seed: int
    settings: dict[str, Any]
    began: float
    workflow_version: int = 1
    """The version of the workflow that last ran it."""

    @property
    def workflow(self) -> str | None:
        """None for a run that used the engine alone."""
        return self.settings.get("workflow") if "corpus" in self.settings else None


class RecordedOutcome(NamedTuple):
    """How a conversation ended, with its item and its result as JSON data."""

    seq: int
    status: Status
    item: Any
    result: Any
    error: str | None


class Conclusion(NamedTuple):
    """What a workflow's files were made from."""

    seq: int
    run: str
    digest: str
    """The digest of the transcript up to and including this event."""
    sources: dict[str, Any]


class Outputs(NamedTuple):
    """The files that a workflow last wrote."""

    files: dict[str, str]
    """The SHA-256 digest of each, by name."""
    complete: bool = True
    own_layout: bool = True
    """False for the default layout, which can be rebuilt without the workflow's code."""


class ModelUse(NamedTuple):
    """The calls that one agent made to one version of a model."""

    agent: str
    model: str
    version: str | None
    """As the provider named it. None for calls that failed."""
    metered: bool
    calls: int
    first: float
    last: float
    tokens: int
    cost: float | None


@dataclass(frozen=True, slots=True)
class Spending:
    """What one agent has used of one model."""

    agent: str
    model: str
    metered: bool
    calls: int
    usage: Usage
    cost: float | None
    """US dollars, or None when the price is unknown."""
