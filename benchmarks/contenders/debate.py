"""What the contenders share: the prompts, the schemas, and a bound on the debates that are open."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openai

from evenhand import ComparingReferee, Hearing, Lineup, LLMAgent, LLMJudge, Ruling, Vote
from evenhand.agents.panel.referee import picks_schema
from evenhand.models.endpoint.request import response_format
from evenhand.testing import ScriptedModel

Debates = Callable[[Sequence[Lineup]], Awaitable[list[Ruling]]]

# Each seat has a model of the same name, since referees on one fake model would never disagree.
REFEREES = ("referee_1", "referee_2", "referee_3")
JUDGE = "judge"


@dataclass(frozen=True)
class Setup:
    url: str
    folder: Path
    in_flight: int
    aiohttp: bool

    @property
    def open_debates(self) -> int:
        """A debate makes two calls at once."""
        return self.in_flight // 2

    def http_client(self) -> openai.DefaultAioHttpClient | None:
        """None leaves a library with its default transport."""
        return openai.DefaultAioHttpClient() if self.aiohttp else None


@dataclass(frozen=True)
class Role:
    system: str
    response_format: dict[str, Any]


def _role(agent: LLMAgent[Any, Any], *, nullable: bool) -> Role:
    schema = picks_schema(tuple("ABCD"), nullable=nullable)
    return Role(agent._system, response_format(schema))


# Borrowed from Evenhand's own agents, so that every library sends the very same words.
_referee, _judge = ComparingReferee("referee", ScriptedModel([])), LLMJudge("judge", ScriptedModel([]))
VOTING, JUDGING = _role(_referee, nullable=False), _role(_judge, nullable=True)
referee_prompt = _referee.prompt


def judge_prompt(lineup: Lineup, votes: Sequence[Vote]) -> str:
    return _judge.prompt(Hearing(lineup=lineup, votes=tuple(votes), final=len(votes) == len(REFEREES)))


def side_by_side(debate: Callable[[Lineup], Awaitable[Ruling]], setup: Setup) -> Debates:
    slots = asyncio.Semaphore(setup.open_debates)

    async def in_turn(lineup: Lineup) -> Ruling:
        async with slots:
            return await debate(lineup)

    return lambda lineups: asyncio.gather(*map(in_turn, lineups))
