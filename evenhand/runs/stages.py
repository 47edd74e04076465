"""A stage with a progress bar, and what came of it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic

from evenhand.agents.base import Agent
from evenhand.core.context import ReplyT, RequestT
from evenhand.core.errors import RunStopped
from evenhand.protocols.engine import Conversation, Engine
from evenhand.protocols.engine.outcome import ItemT, Outcome, ResultT
from evenhand.runs.progress import progress_bar

_WORTH_A_BAR = 200


@dataclass
class StageResult(Generic[ItemT, ResultT]):
    outcomes: list[Outcome[ItemT, ResultT]] = field(default_factory=list)
    """In the items' order. Some are missing if the run was stopped."""
    stop: RunStopped | None = None

    @property
    def results(self) -> dict[ItemT, ResultT]:
        return {each.item: each.result for each in self.outcomes if each.result is not None}

    @property
    def seqs(self) -> list[int]:
        """Where the results stand in the transcript."""
        return [each.seq for each in self.outcomes if each.result is not None]

    @property
    def unfinished(self) -> list[Outcome[ItemT, ResultT]]:
        """What another run would take up."""
        return [
            each
            for each in self.outcomes
            if each.status == "waiting" or (each.error and each.status != "refused")
        ]

    @property
    def problem(self) -> str | None:
        errors = [each.error or "an answer is yet to come." for each in self.unfinished]
        return str(self.stop) if self.stop else f"The last error: {errors[-1]}" if errors else None

    def whole(self) -> list[ResultT]:
        """Every item's result, or else an error."""
        if self.stop:
            raise self.stop
        if lost := next((each for each in self.outcomes if each.result is None), None):
            raise RunStopped(
                f"Text {lost.index + 1} got no result ({lost.error or lost.status}); run it again."
            )
        return [each.result for each in self.outcomes if each.result is not None]


async def run_stage(
    engine: Engine,
    protocol: Callable[[Conversation, ItemT], Awaitable[ResultT]],
    items: Sequence[ItemT],
    *,
    stage: str,
    label: str,
    progress: bool,
) -> StageResult[ItemT, ResultT]:
    held: StageResult[ItemT, ResultT] = StageResult()
    latest = {}
    try:
        with progress_bar(label, len(items), shown=progress) as bar:
            async for outcome in engine.map(protocol, items, stage=stage):
                latest[outcome.index] = outcome
                if outcome.status != "waiting":
                    bar.count(failed=outcome.result is None)
    except RunStopped as stop:
        held.stop = stop
    held.outcomes = [latest[index] for index in sorted(latest)]
    return held


async def ask_each(
    engine: Engine, agent: Agent[RequestT, ReplyT], requests: Sequence[RequestT]
) -> list[ReplyT]:
    """One agent's replies, on the record so that none is worked out twice."""

    async def ask(talk: Conversation, request: RequestT) -> ReplyT:
        return await talk.ask(agent, request)

    label, progress = agent.name.capitalize(), len(requests) > _WORTH_A_BAR
    return (await run_stage(engine, ask, requests, stage=agent.name, label=label, progress=progress)).whole()
