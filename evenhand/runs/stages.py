"""One protocol run over a list of items, with a progress bar."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic

from evenhand.agents.base import Agent
from evenhand.core.context import ReplyT, RequestT
from evenhand.core.errors import RunStopped
from evenhand.protocols.engine import Conversation, Engine
from evenhand.protocols.engine.outcome import ItemT, Outcome, ResultT
from evenhand.runs.progress import progress_bar

AnyProtocol = Callable[[Conversation, ItemT], Awaitable[ResultT]]

_WORTH_A_BAR = 200


@dataclass
class StageResult(Generic[ItemT, ResultT]):
    """How the conversations of one stage ended."""

    outcomes: list[Outcome[ItemT, ResultT]] = field(default_factory=list)
    """In the items' order. Some are missing if the run was stopped."""
    stop: RunStopped | None = None

    @property
    def results(self) -> dict[ItemT, ResultT]:
        return {each.item: each.result for each in self.outcomes if each.result is not None}

    @property
    def seqs(self) -> list[int]:
        """Where the results are in the transcript."""
        return [each.seq for each in self.outcomes if each.result is not None]

    @property
    def unfinished(self) -> list[Outcome[ItemT, ResultT]]:
        """The conversations that another run would try again."""
        return [o for o in self.outcomes if o.status == "waiting" or (o.error and o.status != "refused")]

    @property
    def problem(self) -> str | None:
        errors = [each.error or "an answer is yet to come." for each in self.unfinished]
        return str(self.stop) if self.stop else f"The last error: {errors[-1]}" if errors else None

    def whole(self) -> list[ResultT]:
        """Every item's result. It raises `RunStopped` if any is missing."""
        if self.stop:
            raise self.stop
        if lost := next((each for each in self.outcomes if each.result is None), None):
            reason = lost.error or lost.status
            raise RunStopped(f"Text {lost.index + 1} got no result ({reason}); run it again.")
        return [each.result for each in self.outcomes if each.result is not None]


async def run_stage(
    engine: Engine, stage: str, protocol: AnyProtocol[ItemT, ResultT], items: Sequence[ItemT], progress: bool
) -> StageResult[ItemT, ResultT]:
    latest, stopped = {}, None
    try:
        with progress_bar(stage.capitalize(), len(items), shown=progress) as bar:
            async for outcome in engine.map(protocol, items, stage=stage):
                latest[outcome.index] = outcome
                if outcome.status != "waiting":
                    bar.count(failed=outcome.status != "done")
    except RunStopped as stop:
        stopped = stop
    return StageResult([latest[index] for index in sorted(latest)], stopped)


async def ask_each(
    engine: Engine, agent: Agent[RequestT, ReplyT], requests: Sequence[RequestT]
) -> list[ReplyT]:
    """One agent's reply to each request. The replies are recorded, so none is worked out twice."""
    shown = len(requests) > _WORTH_A_BAR
    return (await run_stage(engine, agent.name, lambda talk, r: talk.ask(agent, r), requests, shown)).whole()
