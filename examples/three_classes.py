"""A three-class workflow of your own, checked against labels, and its classes compared between outlets.

Run it as `python three_classes.py MODEL BASE_URL`. In a study, people label the sample that
`export_for_coding(OUT, column="tone")` draws. Here `tones_labelled.csv` stands for their work.
"""

import sys
from typing import Literal

import evenhand
from evenhand import Conversation, Endpoint, LLMAgent, Message, Run, RunResult, Text, Workflow

OUT, GOLD = "runs/tone", "tones_labelled.csv"


class Tone(Message):
    reason: str
    tone: Literal["critical", "neutral", "approving"]


class Coder(LLMAgent[Text, Tone]):
    instructions = "Decide whether the sentence is critical of the council, neutral, or approving."

    def prompt(self, request: Text) -> str:
        return request.text


coder = Coder("coder", Endpoint(sys.argv[1], base_url=sys.argv[2]))


async def code(talk: Conversation, text: str) -> Tone:
    return await talk.ask(coder, Text(text=text))


class Tones(Workflow[RunResult]):
    name = "tones"

    async def stages(self, run: Run) -> RunResult:
        await run.stage("code", code, run.corpus.texts)
        return run.publish()


print(Tones("tones.csv", out=OUT).run_sync())
print(evenhand.validate(OUT, GOLD, column="tone"))
print(evenhand.compare(OUT, "outlet", column="tone", gold=GOLD))
