"""The floor: the `openai` client and nothing else. It stores nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from openai import AsyncOpenAI

from contenders.debate import (
    JUDGE,
    JUDGING,
    REFEREES,
    VOTING,
    Debates,
    Role,
    Setup,
    judge_prompt,
    referee_prompt,
    side_by_side,
)
from evenhand import Lineup, Ruling, Vote
from support.provider import API_KEY


@asynccontextmanager
async def debates(setup: Setup) -> AsyncIterator[Debates]:
    client = AsyncOpenAI(base_url=setup.url, api_key=API_KEY, http_client=setup.http_client())

    async def ask(model: str, role: Role, prompt: str) -> str:
        completion = await client.chat.completions.create(
            model=model,
            messages=[{"role": "system", "content": role.system}, {"role": "user", "content": prompt}],
            response_format=role.response_format,
        )
        return completion.choices[0].message.content

    async def vote(referee: str, lineup: Lineup) -> Vote:
        return Vote.model_validate_json(await ask(referee, VOTING, referee_prompt(lineup)))

    async def rule(lineup: Lineup, votes: list[Vote]) -> Ruling:
        return Ruling.model_validate_json(await ask(JUDGE, JUDGING, judge_prompt(lineup, votes)))

    async def debate(lineup: Lineup) -> Ruling:
        first, second, third = REFEREES
        votes = await asyncio.gather(vote(first, lineup), vote(second, lineup))
        ruling = await rule(lineup, votes)
        return ruling if ruling.decided else await rule(lineup, [*votes, await vote(third, lineup)])

    async with client:
        yield side_by_side(debate, setup)
