"""Testing a role of your own, with no model and no key. Run it as `pytest test_own_role.py`."""

import asyncio

from evenhand import Endpoint, Engine, LLMAgent, Message, Text
from evenhand.testing import FakeProvider, Fault, ScriptedModel


class Quotation(Message):
    word: str


class Spotter(LLMAgent[Text, Quotation]):
    instructions = "Copy the most loaded word of the sentence."

    def prompt(self, request):
        return request.text

    def check(self, request, reply):
        return None if reply.word in request.text else "that word is not in the sentence"


def ask(model, text, folder):
    async def spot(talk, text):
        return await talk.ask(Spotter("spotter", model), Text(text=text))

    async def main():
        async with Engine(folder) as engine:
            return [outcome async for outcome in engine.map(spot, [text])]

    return asyncio.run(main())[0]


def test_an_invented_word_goes_back_to_the_model(tmp_path):
    model = ScriptedModel([Quotation(word="cowardly"), Quotation(word="spineless")])
    assert ask(model, "The spineless council caved.", tmp_path).result.word == "spineless"
    assert "not in the sentence" in model.calls[1].messages[-1]["content"]


def test_a_failing_server_is_tried_again(tmp_path):
    faults = iter([Fault(status=503)])
    with FakeProvider(lambda _: '{"word": "caved"}', faults=lambda _: next(faults, None)) as provider:
        outcome = ask(Endpoint("any", base_url=provider.url), "The council caved.", tmp_path)
    assert outcome.result.word == "caved" and len(provider.requests) == 2
