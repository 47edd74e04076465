"""Small roles that many tests use."""

from evenhand import LLMAgent, Message


class Claim(Message):
    text: str


class Finding(Message):
    loaded: bool


class Skeptic(LLMAgent[Claim, Finding]):
    instructions = "Is it loaded?"

    def prompt(self, claim):
        return claim.text


YES = Finding(loaded=True)


def claims(*texts):
    return [Claim(text=str(text)) for text in texts]


def asking(agent):
    async def protocol(talk, claim):
        return await talk.ask(agent, claim)

    return protocol
