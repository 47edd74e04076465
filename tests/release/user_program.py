"""A user's own roles and protocols.

Do not edit the classes and protocols: the stored folders hold digests of their names, prompts and source.
"""

from functools import partial

from evenhand import Agent, Engine, Lineup, LLMAgent, Message, Vote


class Claim(Message):
    text: str


class Finding(Message):
    reason: str
    loaded: bool


class Skeptic(LLMAgent[Claim, Finding]):
    instructions = "Decide whether the sentence uses loaded wording."

    def prompt(self, claim):
        return claim.text


class LengthCheck(Agent[Claim, Finding]):
    def __init__(self, name, limit):
        super().__init__(name)
        self.limit = limit

    async def respond(self, claim, context):
        return Finding(reason="By its length.", loaded=len(claim.text) > self.limit)


class WordList(Agent[Claim, Finding]):
    def __init__(self, name, words):
        super().__init__(name)
        self.words = words

    async def respond(self, claim, context):
        return Finding(reason="By the list.", loaded=any(word in claim.text for word in self.words))


class Longest(Agent[Lineup, Vote]):
    async def respond(self, lineup, context):
        return lineup.vote_by([len(text) for text in lineup.texts], "It is the longest.")


async def both_agree(talk, claim, agents):
    findings = await talk.ask_all(agents, claim)
    return all(finding.loaded for finding in findings)


async def one_at_random(talk, lineup, panel):
    return [await talk.ask(talk.random.choice(panel.referees), lineup)]


async def check_claims(folder, texts, agents, **options):
    claims = [Claim(text=text) for text in texts]
    async with Engine(folder, seed=3, settings={"study": "claims"}, **options) as engine:
        outcomes = [outcome async for outcome in engine.map(partial(both_agree, agents=agents), claims)]
    return {outcome.item.text: outcome.result for outcome in outcomes}
