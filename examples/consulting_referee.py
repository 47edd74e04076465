"""A referee that consults the explainer. Run it as `python consulting_referee.py MODEL EXPLAINER_FOLDER`."""

import asyncio
import sys

from evenhand import ComparingReferee, Engine, Explainer, Lineup, LocalModel

model, explainer = LocalModel(sys.argv[1]), Explainer(sys.argv[2])
# A small model seldom asks by itself. Without the last two settings, the choice is the model's.
referee = ComparingReferee("referee", model, tools=[explainer], tool_choice="required", max_tool_steps=1)
texts = ("The council met on Tuesday.", "The spineless council caved again.", "The vote was close.")


async def main() -> None:
    lineups = [Lineup(bias="political", texts=texts)]
    async with Engine("runs/consulting") as engine:
        async for outcome in engine.map(lambda talk, lineup: talk.ask(referee, lineup), lineups):
            print(outcome.result)


asyncio.run(main())
