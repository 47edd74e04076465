"""A trained explainer that answers many requests at once, off the event loop."""

import asyncio
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, cast, get_args

from evenhand.compute import WORKER, Batcher
from evenhand.compute.cluster import Remote, current_cluster
from evenhand.compute.cluster.remote import Serve
from evenhand.compute.sources import find_source
from evenhand.core.errors import UsageError
from evenhand.explainers.words import Explanation

if TYPE_CHECKING:
    from evenhand.explainers.encoder import Encoder, Window
    from evenhand.explainers.saliency import ScoredWindow

Saliency = Literal["gradient", "gradcam", "integrated"]


class Service:
    """Runs an explainer in batches. Weights load at the first request, so a resumed run may need none."""

    def __init__(self, name: str, method: Saliency, layer: int | None) -> None:
        if method not in get_args(Saliency):
            raise UsageError(f"There is no saliency {method!r}; use {', '.join(get_args(Saliency))}.")
        if method == "integrated" and layer is not None:
            raise UsageError("Integrated gradients are taken at the input; leave the layer out.")
        self._name = name
        self._method = method
        self._layer = layer if layer is not None else -1 if method == "gradcam" else 0
        source = find_source(name, None)
        self.fingerprint = f"{source.fingerprint} {method} {self._layer}"
        self._remote = Remote(source, partial(_open, method=method, layer=layer), self.fingerprint)
        self._batcher: Batcher[Window, ScoredWindow] = Batcher(
            self._score, length=lambda window: len(window.tokens)
        )

    async def explain(self, text: str) -> Explanation:
        if cluster := current_cluster():
            return cast(Explanation, await cluster.submit(self._remote, text, len(text)))
        windows = await WORKER.run(lambda: self._encoder.windows(text))
        scored = await asyncio.gather(*map(self._batcher.submit, windows))
        from evenhand.explainers.saliency import combine  # By now the worker has imported torch.

        return combine(text, scored)

    @cached_property
    def _encoder(self) -> "Encoder":
        from evenhand.explainers.encoder import Encoder

        return Encoder.trained(self._name)

    def _score(self, windows: "list[Window]") -> "list[ScoredWindow]":
        from evenhand.explainers import saliency

        methods: dict[Saliency, saliency.Method] = {
            "gradient": partial(saliency.gradient_norm, layer=self._layer),
            "gradcam": partial(saliency.grad_cam, layer=self._layer),
            "integrated": saliency.integrated_gradients,
        }
        return saliency.score_windows(self._encoder, methods[self._method], windows)


def _open(folder: str, _: str | None, method: Saliency, layer: int | None) -> Serve:
    return Service(folder, method, layer).explain
