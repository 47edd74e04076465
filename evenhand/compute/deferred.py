"""A model that is loaded when first needed, and then answers in batches."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Generic

from evenhand.compute.batcher import Batcher, In, Out
from evenhand.compute.sources import find_source
from evenhand.core.errors import UsageError

_CHARACTERS_PER_TOKEN = 4


class Deferred(Generic[In, Out]):
    """A model that is loaded at its first request. `load` runs on the worker thread, and may import torch."""

    def __init__(self, name: str, load: Callable[[str], Callable[[list[In]], Sequence[Out]]]) -> None:
        self._name = name
        self._load = load
        self._batcher: Batcher[In, Out] = Batcher(
            self._run, length=lambda item: len(str(item)) // _CHARACTERS_PER_TOKEN
        )

    @cached_property
    def fingerprint(self) -> str:
        return find_source(self._name, None).fingerprint

    async def __call__(self, item: In) -> Out:
        return await self._batcher.submit(item)

    @cached_property
    def _loaded(self) -> Callable[[list[In]], Sequence[Out]] | UsageError:
        try:
            return self._load(self._name)
        except UsageError as error:  # Kept, or every waiting request would try again.
            return error

    def _run(self, items: list[In]) -> Sequence[Out]:
        if isinstance(self._loaded, UsageError):
            raise self._loaded
        return self._loaded(items)
