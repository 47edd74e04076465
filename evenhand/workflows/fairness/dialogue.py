"""A dialogue that stays in memory between moves, so that a move does not replay those before it."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any, Self

from evenhand.core.errors import RunStopped
from evenhand.core.messages import Message
from evenhand.explainers.rationales.reasons import Reasons
from evenhand.protocols.correcting import (
    FeedbackAgents,
    Move,
    Opening,
    Person,
    ReadOnce,
    Showing,
    Supply,
    correct,
    unwind,
)
from evenhand.protocols.engine import Conversation, Engine, Outcome
from evenhand.protocols.engine.outcome import Question


class OpenDialogue:
    """A dialogue in an open engine, and the request on which it waits.

    It is first run from the record, and ends as waiting. After its next answer it is run once more,
    as a task that stops at each request to the person or the parser.
    """

    def __init__(self, engine: Engine, agents: FeedbackAgents, opening: Opening, question: Question) -> None:
        self.request = question.request
        self._engine, self._agents, self._opening, self._question = engine, agents, opening, question
        self._task: asyncio.Task[Outcome[Opening, Reasons]] | None = None
        self._has_asked = asyncio.Event()
        self._replies = asyncio.Queue[Message]()

    @classmethod
    async def resume(cls, engine: Engine, agents: FeedbackAgents, text: str, made: set[str]) -> Self:
        """The dialogue about a text that is not over. The ids of the text's moves are added to `made`."""

        async def noting_moves(talk: Conversation, opening: Opening) -> Reasons:
            try:
                return await correct(talk, opening, _supplied(agents, unwind))
            finally:
                made.update(each.reply.id for each in talk.exchanges if isinstance(each.reply, Move))

        opening = Opening(text=text)
        while True:
            [outcome] = await engine.map(noting_moves, [opening], stage="correct")
            if _checked(outcome).questions:
                return cls(engine, agents, opening, outcome.questions[0])
            opening = Opening(text=text, number=opening.number + 1)

    @property
    def showing(self) -> Showing:
        assert isinstance(self.request, Showing)
        return self.request

    async def answer(self, reply: Message) -> None:
        """Record the reply, and run the dialogue until it makes another request or has ended."""
        self._has_asked.clear()
        if self._task:
            self._replies.put_nowait(reply)
        else:
            await self._engine.answer(self._question, reply)
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda _: self._has_asked.set())
        await self._has_asked.wait()
        if self._task.done():
            _checked(self._task.result())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _run(self) -> Outcome[Opening, Reasons]:
        protocol = partial(correct, agents=_supplied(self._agents, self._ask))
        [outcome] = await self._engine.map(protocol, [self._opening])
        return outcome

    async def _ask(self, request: Message) -> Any:
        self.request = request
        self._has_asked.set()
        return await self._replies.get()


def _supplied(agents: FeedbackAgents, supply: Supply) -> FeedbackAgents:
    person, parser = Person(agents.person.name, supply), ReadOnce(agents.parser.name, supply)
    return replace(agents, person=person, parser=parser)


def _checked(outcome: Outcome[Opening, Reasons]) -> Outcome[Opening, Reasons]:
    if outcome.status not in ("waiting", "done"):
        raise RunStopped(f"The dialogue could not go on ({outcome.error}); try again.")
    return outcome
