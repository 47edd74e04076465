"""A role with a tool and a plain-text reply. Run it as `python fact_checker.py MODEL [BASE_URL]`."""

import asyncio
import sys

from evenhand import Endpoint, Engine, LLMAgent, LocalModel, Message


class Claim(Message):
    text: str


def look_up(country: str) -> str:
    """The capital of a country."""
    return {"Australia": "Canberra", "Canada": "Ottawa"}[country]


model = Endpoint(sys.argv[1], base_url=sys.argv[2]) if sys.argv[2:] else LocalModel(sys.argv[1])
checker = LLMAgent[Claim, str]("checker", model, instructions="Check the claim.", tools=[look_up])


async def main() -> None:
    claims = [Claim(text="Sydney is the capital of Australia.")]
    async with Engine("runs/facts") as engine:
        async for outcome in engine.map(lambda talk, claim: talk.ask(checker, claim), claims, stage="check"):
            print(outcome.result)


asyncio.run(main())
