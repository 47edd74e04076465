"""The classifier: any Hugging Face text classifier, as an agent."""

import os
from collections.abc import Callable
from functools import cached_property

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.compute.deferred import Deferred
from evenhand.core.context import Context
from evenhand.core.messages import Message


class Prediction(Message):
    probabilities: dict[str, float]
    """By label, in the model's order."""

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class Classifier(Agent[Text, Prediction], stored_as="Classifier"):
    """Gives each label's probability."""

    shareable = True

    def __init__(self, name_or_folder: str | os.PathLike[str], *, name: str = "classifier") -> None:
        super().__init__(name)
        self._predict = Deferred(os.fspath(name_or_folder), _load)

    @cached_property
    def fingerprint(self) -> str:
        return self._predict.fingerprint

    async def respond(self, request: Text, context: Context) -> Prediction:
        found = await self._predict(request.text)
        return Prediction(probabilities={label: round(chance, 4) for label, chance in found.items()})


def _load(name: str) -> Callable[[list[str]], list[dict[str, float]]]:
    from evenhand.explainers.encoders.classifying import TextClassifier

    return TextClassifier(name).probabilities
