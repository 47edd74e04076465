"""A model that says what it is told to, and scripts for referees and judges who know each true score."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping
from random import Random
from typing import Any, Self

from evenhand.agents.panel.judge import Ruling, majorities
from evenhand.agents.panel.rater import Rating
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.calls import Call, Price, Reply, Usage
from evenhand.core.errors import CallFailed
from evenhand.core.messages import Message
from evenhand.core.models import Model, Report

Line = str | Message | Reply | Exception
"""Text or a message is sent as the reply's content. An exception is raised."""
_TEXT = re.compile(r'^(?:[A-Z]: )?(".*")$', re.MULTILINE)
_VOTE = re.compile(r"^Referee \d+: most ([A-Z]), least ([A-Z])", re.MULTILINE)


class ScriptedModel(Model):
    """Answers from a function of the call, or from a list in order. `calls` holds what it was asked."""

    def __init__(
        self,
        script: Callable[[Call], Line] | Iterable[Line],
        *,
        name: str = "scripted",
        latency: float = 0.0,
        concurrency: int = 64,
        price: Price | None = None,
    ) -> None:
        self.name = name
        self.concurrency = concurrency
        self.price = price
        self.calls: list[Call] = []
        self._script = script if callable(script) else _in_order(script)
        self._latency = latency

    async def identify(self) -> str:
        return self.name

    async def complete(self, call: Call, report: Report) -> Reply:
        self.calls.append(call)
        line = self._script(call)
        await asyncio.sleep(self._latency)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, Reply):
            return line
        text = line if isinstance(line, str) else line.model_dump_json()
        return Reply(text, self.name, Usage(len(str(call.messages)) // 4, len(text) // 4))


def _in_order(lines: Iterable[Line]) -> Callable[[Call], Line]:
    remaining = iter(lines)
    return lambda _: next(remaining, CallFailed("The script has run out."))


class PlantedOrder:
    """Answers the built-in prompts, as the script of a `FakeProvider` or a `ScriptedModel`.

    A referee sees each true score through Gaussian noise, which is fixed by the prompt and the model's name,
    so that the same call gets the same answer. The judge confirms a majority. A rater calls a
    text biased when it sees a score above 0.
    """

    def __init__(self, truth: Mapping[str, float], *, noise: float = 0.0, seed: int | str = 0) -> None:
        self.truth = truth
        self.noise = noise
        self.seed = seed

    @classmethod
    def normal(cls, count: int, *, noise: float = 0.0, seed: int = 0) -> Self:
        """`count` placeholder texts, with true scores drawn from N(0, 1)."""
        random = Random(seed)
        return cls({f"Sample sentence {n}.": random.gauss() for n in range(count)}, noise=noise, seed=seed)

    @property
    def texts(self) -> list[str]:
        return list(self.truth)

    def __call__(self, request: Call | Mapping[str, Any]) -> str:
        body = {"messages": request.messages} if isinstance(request, Call) else request
        prompt = "\n".join(turn["content"] or "" for turn in body["messages"])
        if "You are the judge" in prompt:
            most, least = majorities([Vote(reason="", most=m, least=w) for m, w in _VOTE.findall(prompt)])
            return Ruling(reason="By the majority.", most=most, least=least).model_dump_json()
        lineup = Lineup(bias="", texts=tuple(map(json.loads, _TEXT.findall(prompt))))
        random = Random(f"{self.seed} {body.get('model')} {prompt}")
        seen = [random.gauss(self.truth[text], self.noise) for text in lineup.texts]
        if "You are a rater" in prompt:
            return Rating(
                reason="So it reads.", level=min(max(round(3 + 1.5 * seen[0]), 1), 5)
            ).model_dump_json()
        return lineup.vote_by(seen, "It is the most loaded of them.").model_dump_json()
