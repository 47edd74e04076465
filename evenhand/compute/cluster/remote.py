"""A model as it is described to a worker, and the worker that runs it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evenhand.compute.sources import Source
from evenhand.core.errors import EvenhandError

Serve = Callable[[Any], Awaitable[Any]]
Opener = Callable[[str, str | None], Serve]
"""From a model's name or folder, and its revision, to a function of one item. It is pickled."""


@dataclass(frozen=True, eq=False)
class Remote:
    """A model that can run on a worker: its files, and the function that loads them."""

    source: Source
    opener: Opener
    key: str
    """The same for any two that answer alike, so that a worker loads them once."""


@dataclass(frozen=True)
class ModelSpec:
    """A `Remote` in the form that is sent to a worker."""

    key: str
    opener: Opener
    name: str
    revision: str | None
    files: Mapping[str, Any]
    """References into Ray's object store, for a model that is not on the hub."""


class ModelActor:
    """The Ray actor. It holds every model that it has been asked for, and batches as one process does."""

    def __init__(self) -> None:
        self._served: dict[str, Serve] = {}
        self._scratch = TemporaryDirectory(prefix="evenhand-")
        self._opening = asyncio.Lock()

    async def version(self) -> str:
        return version("evenhand")

    async def run(self, spec: ModelSpec, items: list[Any]) -> list[Any]:
        """A result or an error for each item."""
        async with self._opening:
            try:
                if spec.key not in self._served:
                    self._served[spec.key] = spec.opener(await self._unpack(spec), spec.revision)
            except EvenhandError as error:
                return [error] * len(items)
        return await asyncio.gather(*map(self._served[spec.key], items), return_exceptions=True)

    async def _unpack(self, spec: ModelSpec) -> str:
        if not spec.files:
            return spec.name
        folder = Path(self._scratch.name, str(len(self._served)), spec.name)
        folder.mkdir(parents=True, exist_ok=True)
        for name, reference in spec.files.items():
            (folder / name).write_bytes(await reference)
        return str(folder / spec.name if spec.name in spec.files else folder)
