"""`LocalModel`: a Hugging Face model behind the interface that the engine calls."""

import os
import threading
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, get_args

from evenhand.compute import WORKER, free_memory
from evenhand.compute.cluster import Remote, current_cluster
from evenhand.compute.cluster.remote import Serve
from evenhand.compute.sources import find_gguf, find_source
from evenhand.core.calls import FREE, Call, Reply
from evenhand.core.errors import UsageError
from evenhand.core.models import Model, Report
from evenhand.models.local.runtime import Quantization, Runtime
from evenhand.models.local.tool_calling import with_tool_calls, without_tools

if TYPE_CHECKING:
    from evenhand.models.local.jobs import Job, Result
    from evenhand.models.local.runner import Runner

_CALLS_A_WORKER = 256
_closing = threading.Lock()
"""Keeps a call from starting while its model is closed, since engines in other threads may share it."""


class LocalModel(Model):
    """An NLI classifier, a sequence-to-sequence model or a chat model, from the hub, a folder or a file.

    All three weigh a call's `answers`; only a chat model writes. The weights load at the first call.

    Args:
        name_or_folder: Also a GGUF file, or a repository of them as `OWNER/REPOSITORY:TAG`.
        revision: A commit, tag or branch on the hub. By default `main`, or a default model's pinned commit.
        device: Such as `cpu` or `cuda:1`. By default, the best there is.
        quantization: `q4_0` or `q8_0` to run a chat model on llama.cpp, or `none` to run it on
            transformers. By default it is quantised if its architecture allows.
    """

    price = FREE
    metered = False
    provider_name = "local"

    def __init__(
        self,
        name_or_folder: str | os.PathLike[str],
        *,
        revision: str | None = None,
        device: str | None = None,
        quantization: Quantization | None = None,
    ) -> None:
        if quantization not in (None, *get_args(Quantization)):
            raise UsageError(f"There is no quantization {quantization!r}; use q4_0, q8_0 or none.")
        self.name = os.fspath(name_or_folder)
        self._source = find_gguf(self.name, revision) or find_source(self.name, revision)
        self._device = device
        self._quantization = quantization
        self._unanswered = 0
        self._chosen: Runtime | None = None
        self._runners: dict[Runtime, Runner | UsageError] = {}

    @property
    def concurrency(self) -> int:  # type: ignore[override]
        return _CALLS_A_WORKER * (cluster.size if (cluster := current_cluster()) else 1)

    async def identify(self) -> str:
        return (await self._runtime()).fingerprint

    async def complete(self, call: Call, report: Report) -> Reply:
        return with_tool_calls(call, await self._complete(without_tools(call), report))

    async def _complete(self, call: Call, report: Report) -> Reply:
        runtime = await self._runtime()
        if cluster := current_cluster():
            opener = partial(_open, device=self._device, quantization=runtime.quantization)
            remote = Remote(self._source, opener, f"{runtime.fingerprint} {self._device}")
            result, report.latency = await cluster.submit(
                remote, replace(call, is_refusal=None), len(str(call.messages))
            )
        else:
            result, report.latency = await self._answer(call)
        return Reply(result.text, runtime.fingerprint, result.usage, result.cut_off)

    async def close(self) -> None:
        with _closing:
            if self._unanswered:  # Another engine is using it, and will close it in turn.
                return
            for runner in list(self._runners.values()):
                if not isinstance(runner, UsageError):
                    runner.close()
            # Not awaited, or Ctrl-C would have to wait for the batch in hand.
            WORKER.submit(self._unload)

    async def _runtime(self) -> Runtime:
        if self._chosen is None:
            choose = partial(Runtime.choose, self.name, self._source, self._device, self._quantization)
            self._chosen = await WORKER.run(lambda: self._chosen or choose())
        return self._chosen

    async def _answer(self, call: Call) -> "tuple[Result, float]":
        with _closing:
            self._unanswered += 1
        try:
            runner, job = await WORKER.run(partial(self._prepare, await self._runtime(), call))
            return await runner.submit(job)
        finally:
            with _closing:
                self._unanswered -= 1

    def _prepare(self, runtime: Runtime, call: Call) -> "tuple[Runner, Job]":
        if runtime not in self._runners:
            try:
                self._runners[runtime] = runtime.load()
            except UsageError as error:
                self._runners[runtime] = error  # Hundreds of calls may be queued, and each would try again.
        if isinstance(runner := self._runners[runtime], UsageError):
            raise runner
        return runner, runner.prepare(call)

    def _unload(self) -> None:
        if self._runners:
            self._runners = {}
            free_memory()


def _open(name: str, revision: str | None, device: str | None, quantization: Quantization) -> Serve:
    return LocalModel(name, revision=revision, device=device, quantization=quantization)._answer
