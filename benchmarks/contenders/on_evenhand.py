"""Evenhand's own `umad`, with every message and call committed to the transcript."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from contenders.debate import JUDGE, REFEREES, Debates, Setup
from evenhand import ComparingReferee, Endpoint, Engine, Lineup, LLMJudge, Panel, Ruling
from evenhand.protocols.annotation.umad import umad
from support.provider import API_KEY


@asynccontextmanager
async def debates(setup: Setup) -> AsyncIterator[Debates]:
    model = partial(Endpoint, base_url=setup.url, api_key=API_KEY, concurrency=setup.in_flight)
    panel = Panel([ComparingReferee(name, model(name)) for name in REFEREES], LLMJudge(JUDGE, model(JUDGE)))

    async with Engine(setup.folder, concurrency=setup.open_debates) as engine:

        async def hold(lineups: Sequence[Lineup]) -> list[Ruling]:
            outcomes = engine.map(partial(umad, panel=panel), lineups)
            return [ruling async for outcome in outcomes for ruling in outcome.result]

        yield hold
