"""`LocalModel`: a Hugging Face model behind the interface that the engine calls."""

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from evenhand.compute import WORKER, free_memory
from evenhand.compute.cluster import Remote, current_cluster
from evenhand.compute.cluster.remote import Serve
from evenhand.compute.sources import find_source
from evenhand.core.calls import FREE, Call, Reply
from evenhand.core.errors import UsageError
from evenhand.core.models import Model, Report

if TYPE_CHECKING:
    from evenhand.models.local.jobs import Job, Result
    from evenhand.models.local.runner import Runner

_CALLS_A_WORKER = 256


class LocalModel(Model):
    """An NLI classifier, a sequence-to-sequence model or a chat model, from the hub or a folder.

    All three weigh a call's `answers`; only a chat model writes. The weights load at the first call.
    """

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

    @property
    def concurrency(self) -> int:  # type: ignore[override]
        return _CALLS_A_WORKER * (cluster.size if (cluster := current_cluster()) else 1)

    async def identify(self) -> str:
        if self._fingerprint is None:
            self._fingerprint = await WORKER.run(lambda: self._source.fingerprint)
        return self._fingerprint

    async def complete(self, call: Call, report: Report) -> Reply:
        fingerprint = await self.identify()
        if cluster := current_cluster():
            remote = Remote(
                self._source, partial(_open, device=self._device), f"{fingerprint} {self._device}"
            )
            result, report.latency = await cluster.submit(
                remote, replace(call, is_refusal=None), len(str(call.messages))
            )
        else:
            result, report.latency = await self._answer(call)
        return Reply(result.text, fingerprint, result.usage, result.cut_off)

    async def close(self) -> None:
        # Not awaited, or Ctrl-C would have to wait for the batch in hand.
        WORKER.submit(self._unload)

    async def _answer(self, call: Call) -> "tuple[Result, float]":
        runner, job = await WORKER.run(lambda: self._prepare(call))
        return await runner.submit(job)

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


def _open(name: str, revision: str | None, device: str | None) -> Serve:
    return LocalModel(name, revision=revision, device=device)._answer
