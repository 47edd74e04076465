"""A method of your own on the runner: two skeptics screen each text, and both must agree.

Run it as `python own_workflow.py MODEL BASE_URL`, and then `evenhand serve runs/screen`.
"""

import sys

from evenhand import Conversation, Endpoint, LLMAgent, Message, Run, RunResult, Text, Workflow


class Finding(Message):
    reason: str
    loaded: bool


class Skeptic(LLMAgent[Text, Finding]):
    instructions = "Decide whether the sentence uses loaded wording."

    def prompt(self, request: Text) -> str:
        return request.text


model = Endpoint(sys.argv[1], base_url=sys.argv[2])
skeptics = [Skeptic("first", model), Skeptic("second", model)]


async def both_agree(talk: Conversation, text: str) -> Finding:
    first, second = await talk.ask_all(skeptics, Text(text=text))
    return second if first.loaded else first


class Screen(Workflow[RunResult]):
    name = "screen"

    async def stages(self, run: Run) -> RunResult:
        await run.stage("screen", both_agree, run.corpus.texts)
        return run.publish()


screen = Screen("sentences.csv", out="runs/screen", max_calls=100)
print(screen.estimate_sync())
print(screen.run_sync())
