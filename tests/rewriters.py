"""Stand-ins for the local models that take part in a rewrite."""

import json
import re

from evenhand import Agent, Change, Checker, Explanation, Rewrite, Text, Word
from evenhand.agents.rewriting.matcher import Likeness
from evenhand.agents.rewriting.tagger import Entities
from evenhand.agents.swapping.language import Chances, Gap
from evenhand.explainers.syntax import Parse
from evenhand.explainers.words import Entity, word_spans
from evenhand.testing import ScriptedModel

LOADED = {"vile": 0.9, "absurd": 0.8, "reckless": 0.7}


class WordList(Agent[Text, Explanation]):
    async def respond(self, request, context):
        text = request.text
        words = [
            Word(word=text[a:b], start=a, end=b, saliency=LOADED.get(text[a:b], 0.1))
            for a, b in word_spans(text)
        ]
        return Explanation(probability=max(word.saliency for word in words), words=words)


class Capitals(Agent[Text, Entities]):
    async def respond(self, request, context):
        found = re.finditer(r"(?<= )[A-Z]\w+(?: [A-Z]\w+)*", request.text)
        return Entities(entities=[Entity(text=m[0], start=m.start(), end=m.end(), kind="PER") for m in found])


class Overlap(Agent[Change, Likeness]):
    async def respond(self, change, context):
        before, after = set(change.before.split()), set(change.after.split())
        return Likeness(cosine=len(before & after) / len(after))


class NoSyntax(Agent[Text, Parse]):
    async def respond(self, request, context):
        return Parse(tokens=())


class ShunsAt(Agent[Gap, Chances]):
    """Finds every word likely, but for "at" after "criticized"."""

    async def respond(self, gap, context):
        misfits = gap.before.endswith("criticized ") and gap.words[0] == "at"
        return Chances(scores=[-9 if misfits else -1], whole=[True])


def entailment(call):
    premise, hypothesis = call.messages[0]["content"], call.answers[0]
    if "generalization" in hypothesis:
        return "6" if "All of them" in premise else "3" if "Most of them" in premise else "-5"
    lost = "plan" in hypothesis and "plan" not in premise
    return "-9" if "illegal" in hypothesis or lost else "5"


def checker():
    logician = ScriptedModel(entailment, name="nli")
    grammar = {"parser": NoSyntax("parser"), "filler": ShunsAt("filler")}
    return Checker(tagger=Capitals("tagger"), matcher=Overlap("matcher"), logician=logician, **grammar)


def quoted(call):
    """The text that a debiaser's call is about."""
    turn = next(turn["content"] for turn in reversed(call.messages) if "\nText: " in turn["content"])
    return json.loads(re.search(r"^Text: (.*)$", turn, re.MULTILINE)[1])


def strike_out(call):
    return Rewrite(rewrite=re.sub(rf"({'|'.join(LOADED)}) ", "", quoted(call)))
