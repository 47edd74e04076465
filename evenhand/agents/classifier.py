"""The classifier: any Hugging Face text classifier, as an agent."""

import os
from collections.abc import Callable

from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.explainer import Text
from evenhand.core.context import Context
from evenhand.core.messages import Message, unsent_docstring


@unsent_docstring
class Prediction(Message):
    """A classifier's probability for each label."""

    probabilities: dict[str, float]
    """By label, in the model's order."""

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class Classifier(EncoderAgent[Text, Prediction], stored_as="Classifier"):
    """Gives each label's probability."""

    def __init__(self, name_or_folder: str | os.PathLike[str], *, name: str = "classifier") -> None:
        super().__init__(name, os.fspath(name_or_folder), _load)

    async def respond(self, request: Text, context: Context) -> Prediction:
        found = await self._encoder(request.text)
        return Prediction(probabilities={label: round(chance, 4) for label, chance in found.items()})


def _load(name: str) -> Callable[[list[str]], list[dict[str, float]]]:
    from evenhand.explainers.encoders import TextClassifier

    return TextClassifier(name).probabilities
