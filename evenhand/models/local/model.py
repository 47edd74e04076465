"""A local model, as the engine sees it."""

import os
from typing import TYPE_CHECKING

from evenhand.compute import WORKER, free_memory
from evenhand.compute.sources import find_source
from evenhand.core.calls import FREE, Call, Reply
from evenhand.core.errors import UsageError
from evenhand.core.models import Model, Report

if TYPE_CHECKING:
    from evenhand.models.local.jobs import Job
    from evenhand.models.local.runner import Runner


class LocalModel(Model):
    """An NLI classifier, a sequence-to-sequence model or a chat model, from the hub or a folder.

    All three weigh a call's `answers`; only a chat model writes. The weights load at the first call.
    """

    concurrency = 256
    price = FREE
    metered = False

    def __init__(
        self,
        name_or_folder: str | os.PathLike[str],
        *,
        revision: str | None = None,
        device: str | None = None,
    ) -> None:
        self.name = os.fspath(name_or_folder)
        self._source = find_source(self.name, revision)
        self._device = device
        self._fingerprint: str | None = None
        self._runner: Runner | UsageError | None = None

    async def identify(self) -> str:
        if self._fingerprint is None:
            self._fingerprint = await WORKER.run(lambda: self._source.fingerprint)
        return self._fingerprint

    async def complete(self, call: Call, report: Report) -> Reply:
        fingerprint = await self.identify()
        runner, job = await WORKER.run(lambda: self._prepare(call))
        result, report.latency = await runner.submit(job)
        return Reply(result.text, fingerprint, result.usage, result.cut_off)

    async def close(self) -> None:
        # Not awaited, or Ctrl-C would have to wait for the batch in hand.
        WORKER.submit(self._unload)

    def _prepare(self, call: Call) -> "tuple[Runner, Job]":
        if self._runner is None:
            from evenhand.models.local.loading import load

            try:
                self._runner = load(self.name, self._source, self._device)
            except UsageError as error:
                self._runner = error  # Hundreds of calls may be queued, and each would try again.
        if isinstance(self._runner, UsageError):
            raise self._runner
        return self._runner, self._runner.prepare(call)

    def _unload(self) -> None:
        if self._runner is not None:
            self._runner = None
            free_memory()
