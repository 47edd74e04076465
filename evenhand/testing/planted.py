"""Stand-ins for chat referees and judges, who know each text's true score."""

import json
import re
from collections.abc import Mapping
from random import Random
from typing import Any, Self

from evenhand.agents.panel.judge import Ruling, majorities
from evenhand.agents.panel.rater import Rating
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.core.calls import Call

_TEXT = re.compile(r'^(?:[A-Z]: )?(".*")$', re.MULTILINE)
_VOTE = re.compile(r"^Referee \d+: most ([A-Z]), least ([A-Z])", re.MULTILINE)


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
