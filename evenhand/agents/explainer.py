"""The explainer: a local classifier that tells other agents which words make a text biased."""

import os
from pathlib import Path

from evenhand.agents.base import Agent
from evenhand.core.context import Context
from evenhand.core.messages import Message
from evenhand.explainers.service import Saliency, Service
from evenhand.explainers.words import Explanation


class Text(Message):
    """A request that is just a text."""

    text: str


AnyExplainer = Agent[Text, Explanation] | str | os.PathLike[str]
"""An agent, or the folder of a trained one."""


class Explainer(Agent[Text, Explanation], stored_as="Explainer"):
    """Gives the probability that a text is biased, and each word's saliency.

    Args:
        folder: What `evenhand train` wrote, or any saved classifier whose second label means biased.
        name: Its name in the transcript.
        saliency: "gradient" (its norm), "gradcam" (as in UMAD) or "integrated" (gradients).
        layer: Where to look: by default the embeddings (0) for "gradient", the last (-1) for "gradcam".
    """

    shareable = True

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        name: str = "explainer",
        saliency: Saliency = "gradient",
        layer: int | None = None,
    ) -> None:
        super().__init__(name)
        # Absolute, or a folder that is not there would be looked for on the hub.
        self._service = Service(str(Path(folder).absolute()), saliency, layer)
        self.fingerprint = self._service.fingerprint

    async def respond(self, request: Text, context: Context) -> Explanation:
        return await self._service.explain(request.text)


def as_explainer(explainer: AnyExplainer) -> Agent[Text, Explanation]:
    return explainer if isinstance(explainer, Agent) else Explainer(explainer)
