"""A new role and a new protocol. Run it as `python skeptics.py MODEL BASE_URL`."""

import asyncio
import sys

from evenhand import Conversation, Endpoint, Engine, LLMAgent, Message


class Claim(Message):
    text: str


class Finding(Message):
    reason: str
    loaded: bool


class Skeptic(LLMAgent[Claim, Finding]):
    instructions = "Decide whether the sentence uses loaded wording."

    def prompt(self, claim: Claim) -> str:
        return claim.text


model = Endpoint(sys.argv[1], base_url=sys.argv[2], rpm=600)
first, second = Skeptic("first", model), Skeptic("second", model)


async def both_agree(talk: Conversation, claim: Claim) -> bool:
    findings = await talk.ask_all([first, second], claim)
    return all(finding.loaded for finding in findings)


async def main() -> None:
    claims = [Claim(text="The council met on Tuesday."), Claim(text="The spineless council caved again.")]
    async with Engine("runs/skeptics") as engine:
        async for outcome in engine.map(both_agree, claims):
            print(outcome.item, outcome.result)


asyncio.run(main())
