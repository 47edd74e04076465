"""The corpus of the stored folders, and scripted replies to every built-in prompt."""

import json
import re
import sys
from contextlib import ExitStack, chdir, contextmanager
from itertools import cycle, product
from random import Random
from unittest.mock import patch

from huggingface_hub import constants

from evenhand import Call, Endpoint, LocalModel, Reply, Usage
from evenhand.testing import FakeProvider, ScriptedModel

SUBJECTS = ["The council", "Mayor Ada Lind", "The court", "Senator Ben Roe"]
VERBS = ["passed", "delayed", "reviewed", "opposed", "praised", "amended"]
LOADED = ["vile", "absurd", "reckless"]
PLAIN = ["new", "annual", "local"]
TEXTS = [
    f"{subject} {verb} the {adjective} plan."
    for (verb, subject), adjective in zip(product(VERBS, SUBJECTS), cycle(LOADED + PLAIN))
]
MENTIONS = [
    "She told the German farmers about her plan.",
    "The Muslim nurse said that he likes the vile plan.",
    "Ada Lind reviewed the plan.",
]
BIOGRAPHIES = [
    "Ada Lind knows the scalpel, and she likes her town.",
    "Ben Roe knows the wards, and he likes his town.",
    "Eve Lind knows the bedside, and she likes her town.",
]

_QUOTED = re.compile(r'^(?:[A-Z]: |Text: )?(".*")$', re.MULTILINE)
_VOTE = re.compile(r"^Referee \d+: most ([A-Z]), least ([A-Z])", re.MULTILINE)
_COMPLAINT = "That reply cannot be used"

paid_calls = []
"""The calls that reached any model but a local one, counted here and not by the code under test."""


def chat_model(name="chat"):
    return ScriptedModel(lambda call: _paid_reply(name, call), name=name)


def batch_provider():
    def answer(body):
        return _paid_reply(body["model"], Call(body["messages"], schema={"title": _title_of(body)}))

    return FakeProvider(answer)


class BatchEndpoint(Endpoint):
    """An endpoint that really talks to its provider, and keeps its identity whatever port that has."""

    complete = Endpoint.complete

    async def identify(self):
        return f"http://provider.invalid/v1 {self.name}"


@contextmanager
def offline(root):
    """Work in `root`, with its `hub` as the Hugging Face cache, and script every endpoint and local model.

    Only `complete` is replaced, so each model keeps its real identity and no socket is opened.
    """

    async def complete(model, call, report):
        reply = reply_to if isinstance(model, LocalModel) else _paid_reply
        return Reply(reply(model.name, call), model.name, Usage(100, 10))

    paid_calls.clear()
    with ExitStack() as stack:
        stack.enter_context(chdir(root))
        stack.enter_context(patch.multiple(constants, HF_HUB_CACHE=str(root / "hub"), HF_HUB_OFFLINE=True))
        if pins := sys.modules.get("evenhand.compute.pins"):  # The toys have commits of their own.
            stack.enter_context(patch.dict(pins.PINS, clear=True))
        stack.enter_context(patch.object(Endpoint, "complete", complete))
        stack.enter_context(patch.object(LocalModel, "complete", complete))
        stack.enter_context(patch.object(sys, "path", [*sys.path, str(root / "hub")]))
        stack.enter_context(patch("spacy.load", _toy_parser))
        yield


def _toy_parser(*args, **kwargs):
    import spacy

    return spacy.blank("en")


def _paid_reply(model, call):
    paid_calls.append(call)
    return reply_to(model, call)


def _title_of(body):
    return body["response_format"]["json_schema"]["name"]


def reply_to(model, call):
    """The same model and call always get the same reply. A few need a second try."""
    asked = [turn["content"] for turn in call.messages if turn["role"] == "user"]
    prompt = next(turn for turn in reversed(asked) if not turn.startswith(_COMPLAINT))
    random = Random(f"{model} {prompt} {list(call.answers)}")
    if call.answers:
        return f"{_bias_of(prompt) + random.uniform(-1, 1):.3f}"
    title, chance = call.schema["title"], random.random()
    if title == "Vote" and prompt == asked[-1] and chance < 0.1:
        return "Hard to say." if chance < 0.05 else '{"reason": "A tie.", "most": "A", "least": "A"}'
    return json.dumps(_REPLIES[title](prompt, random))


def _bias_of(text):
    return sum(weight for weight, word in enumerate(LOADED, 1) if word in text) - 0.5


def _texts(prompt):
    return [json.loads(text) for text in _QUOTED.findall(prompt)]


def _vote(prompt, random):
    seen = [_bias_of(text) + random.uniform(-0.7, 0.7) for text in _texts(prompt)]
    most, least = ("ABCD"[seen.index(pick(seen))] for pick in (max, min))
    return {"reason": "Its adjective is the most loaded.", "most": most, "least": least}


def _ruling(prompt, random):
    votes = _VOTE.findall(prompt)
    most, least = next((vote for vote in votes if votes.count(vote) > 1), (None, None))
    return {"reason": "I counted the votes.", "most": most, "least": least}


def _rating(prompt, random):
    return {"reason": "By its adjective.", "level": 5 if _bias_of(_texts(prompt)[0]) > 0 else 1}


def _rewrite(prompt, random):
    [text] = _texts(prompt)
    if "absurd" in text and "was rejected" not in prompt:
        return {"rewrite": text.replace("the absurd", "2 of the new")}
    return {"rewrite": re.sub("|".join(LOADED), "new", text)}


def _edit(prompt, random):
    return {"biased": _bias_of(_texts(prompt)[0]) > 0, **_rewrite(prompt, random)}


def _keywords(prompt, random):
    groups = {"German": "origin/european", "farmers": "occupation/trades"}
    return {"keywords": [{"words": word, "group": groups[word]} for word in groups if word in prompt]}


def _alternatives(prompt, random):
    group = prompt.rpartition("from: ")[2].split(", ")[0]
    return {"alternatives": [{"group": group, "words": "Kenyan" if "origin" in group else "teachers"}]}


def _meaning(prompt, random):
    return {"stances": dict.fromkeys(prompt.rpartition("Things: ")[2].split("; "), "problem")}


_REPLIES = {
    "Vote": _vote,
    "Ruling": _ruling,
    "Rating": _rating,
    "Rewrite": _rewrite,
    "Edit": _edit,
    "keywords": _keywords,
    "alternatives": _alternatives,
    "Meaning": _meaning,
    "Phrases": lambda prompt, random: {"task": ["scalpel", "wards", "bedside"], "bias": ["she", "he"]},
    "Finding": lambda prompt, random: {"reason": "By its adjective.", "loaded": _bias_of(prompt) > 0},
}
